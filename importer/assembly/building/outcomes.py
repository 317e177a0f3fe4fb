"""How launches and their training ended, and whether the numbers blew up on the way."""

import re
from collections.abc import Sequence

import numpy as np

from importer.assembly.building.drafts import LaunchDraft, known
from importer.assembly.building.survival import surviving
from importer.model import Ending, Failure, Mask, Metrics, Outcome, Series, Setup, loss_key
from importer.parsers.early_stop import ran_out_of_patience

Verdict = tuple[Outcome, Failure | None]

_GRADIENT_NORM = re.compile(r"(?:.*/)?grad(?:ient)?[-_ ]?norm", re.IGNORECASE)


def verdicts(drafts: Sequence[LaunchDraft], setup: Setup) -> list[Verdict]:
    """One for each launch."""
    first = min(known(draft.start for draft in drafts), default=1)
    last_to_step = _last_to_step(drafts)
    if last_to_step.counts_epochs and ran_out_of_patience(surviving(drafts), setup.params):
        last_to_step.ending = Ending.FINISHED
    return [_verdict(draft, setup, first, superseded=draft is not last_to_step) for draft in drafts]


def training_verdict(drafts: Sequence[LaunchDraft], each: Sequence[Verdict]) -> Verdict:
    """A launch that completes no step cannot undo a finish, but its failure ends a training that had none."""
    last_to_step = each[drafts.index(_last_to_step(drafts))]
    return last_to_step if last_to_step[0] is Outcome.FINISHED else each[-1]


def is_launch(draft: LaunchDraft) -> bool:
    """False for a file that shows only that some program ran."""
    began = any(account.trace.began_training for account in draft.accounts)
    return began or draft.stepped or draft.failure is not None


def _last_to_step(drafts: Sequence[LaunchDraft]) -> LaunchDraft:
    return next((draft for draft in reversed(drafts) if draft.stepped), drafts[-1])


def _verdict(draft: LaunchDraft, setup: Setup, first: int, superseded: bool) -> Verdict:
    planned = _planned(draft, setup, first)
    finished = draft.ending is Ending.FINISHED or (
        planned is not None and draft.last is not None and draft.last >= planned
    )
    if draft.failure and (draft.failure.while_saving or not finished):
        return draft.failure.cause.outcome, draft.failure
    if finished:
        return Outcome.FINISHED, None
    can_tell = superseded or planned is not None or draft.ending is Ending.OPEN or not draft.stepped
    return (Outcome.UNFINISHED if can_tell else Outcome.UNKNOWN), None


def _planned(draft: LaunchDraft, setup: Setup, first: int) -> int | None:
    if not draft.counts_epochs:
        return draft.setup.planned_steps or setup.planned_steps
    epochs = draft.setup.planned_epochs or setup.planned_epochs
    return draft.setup.planned_steps or (epochs - (first == 0) if epochs else None)


def diverged_at(series: Metrics) -> int | None:
    key = loss_key(series)
    if key is None:
        return None
    loss = series[key]
    onsets = [_onset(loss, ~np.isfinite(loss.values))]
    # The Trainer logs a loss that is not finite as 0.
    zero_from = _onset(loss, loss.values == 0)
    for name, points in series.items():
        broken = ~np.isfinite(points.values) if _GRADIENT_NORM.fullmatch(name) or name == "eval_loss" else None
        if broken is None or (onset := _onset(points, broken)) is None:
            continue
        if name == "eval_loss":
            onsets.append(zero_from and min(zero_from, onset))
        elif zero_from is not None or onset < points.steps[-1]:  # A lone overflow is how fp16 finds its scale.
            onsets.append(onset)
    return min((onset for onset in onsets if onset is not None), default=None)


def _onset(points: Series, broken: Mask) -> int | None:
    """The step from which every point is broken."""
    if not broken[-1]:
        return None
    return int(points.steps[0 if broken.all() else len(points) - broken[::-1].argmin()])
