"""The steps at which a Trainer can have written a checkpoint."""

import numpy as np

from importer.model import Metrics, Trace

MOST_IMPLIED = 10_000  # Checkpoints that only the settings tell of.


def save_interval(params: dict[str, str]) -> int | None:
    """`save_steps`, unless the arguments say that it was not in use."""
    written = params.get("save_steps", "")
    in_use = "steps" in params.get("save_strategy", "steps").lower()
    return int(written) or None if in_use and written.isdecimal() else None


def steps_per_epoch(series: Metrics) -> float | None:
    epochs = series.get("epoch")
    if epochs is None or not np.isfinite(epochs.values[-1]) or epochs.values[-1] <= 0:
        return None
    return float(epochs.steps[-1] / epochs.values[-1])


def epoch_saves(params: dict[str, str], series: Metrics) -> list[int]:
    """The ends of the epochs so far, if the arguments say that it saved at each."""
    per_epoch = steps_per_epoch(series) if "epoch" in params.get("save_strategy", "").lower() else None
    if not per_epoch or per_epoch < 1 or series["epoch"].values[-1] > MOST_IMPLIED:
        return []
    return [round(epoch * per_epoch) for epoch in range(1, int(series["epoch"].values[-1] + 1e-6) + 1)]


def first_save(state: Trace) -> int:
    """The earliest step from which the training can have been resumed."""
    per_epoch = steps_per_epoch(state.series)
    candidates = (save_interval(state.setup.params), per_epoch and int(min(per_epoch, 2**62)))
    return min([step for step in candidates if step] or [0])
