"""What a reader of the charts should not take at face value, as sentences in Markdown."""

from collections.abc import Iterator

import numpy as np

from importer.model import Training
from importer.story import wording

_MISLEADING_SHARE = 0.1  # An unbroken run's closing loss is the mean of its logged ones, but for rounding.


def warnings(training: Training) -> Iterator[str]:
    yield from _divergence(training)
    yield from _closing_loss(training)


def _divergence(training: Training) -> Iterator[str]:
    if training.diverged_at is None:
        return
    sentences = [f"**Diverged** at step {training.diverged_at:,}, and did not recover."]
    if (loss := training.series.get("loss")) and loss.values[-1] == 0:
        sentences.append("From there on, a `loss` of 0 stands for NaN.")
    kept = [checkpoint.step for checkpoint in training.checkpoints if checkpoint.on_disk is not False]
    if kept and max(kept) >= training.diverged_at:
        before = [step for step in kept if step < training.diverged_at]
        sentences.append(
            f"The last checkpoint before that is at step {max(before):,}." if before else "No checkpoint is older."
        )
    yield " ".join(sentences)


def _closing_loss(training: Training) -> Iterator[str]:
    loss, closing = training.series.get("loss"), training.series.get("train_loss")
    restarts = len(training.resumes) + bool(training.forked_from)
    if not (restarts and loss and closing) or len(closing) > restarts + 1:  # Logged more often, it is a curve.
        return
    with np.errstate(over="ignore", invalid="ignore"):
        stated, mean = float(closing.values[-1]), float(loss.values.mean())
    if abs(stated - mean) > _MISLEADING_SHARE * abs(mean):
        yield (
            f"**Do not trust `train_loss`** ({wording.figure(stated)}): a resume reset its sum. "
            f"The logged `loss` averages {wording.figure(mean)}."
        )


def estimates(training: Training) -> Iterator[str]:
    parts = []
    if training.steps_estimated:
        parts.append("steps, which the log does not print beside its values")
    if training.times_estimated and training.ended > training.started:
        parts.append("times, from elapsed times and the files' modification times")
    elif training.times_estimated:
        parts.append("times, all taken from the file's modification time")
    if parts:
        yield f"**Estimated:** {'; and '.join(parts)}."
