"""What the description, the tables, the picture and the summary all want to know about a training."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from importer.model import Cause, Checkpoint, Launch, Training

_MOST_GROUPS = 12  # It keeps a description within MLflow's 8,000 characters, and a picture on one screen.


def last_checkpoint(training: Training) -> Checkpoint | None:
    """The newest one that is still on disk, else the newest one known."""
    return max(training.checkpoints, key=lambda checkpoint: (bool(checkpoint.on_disk), checkpoint.step), default=None)


def spare_checkpoints(training: Training) -> list[Checkpoint]:
    """Those that are neither best nor last."""
    last = last_checkpoint(training)
    return [checkpoint for checkpoint in training.checkpoints if not checkpoint.best and checkpoint is not last]


def launch_groups(training: Training) -> list[Sequence[Launch]]:
    """The launches, with those together that fail alike before their first step. Of very many, the first and latest."""

    def likeness(launch: Launch) -> Cause | int:
        return launch.failure.cause if launch.failure and launch.last_step is None else launch.number

    groups: list[Sequence[Launch]] = [list(group) for _, group in groupby(training.launches, likeness)]
    return groups if len(groups) <= _MOST_GROUPS else [groups[0], *groups[1 - _MOST_GROUPS :]]


def numbers(group: Sequence[Launch]) -> str:
    return f"{group[0].number}-{group[-1].number}" if len(group) > 1 else str(group[0].number)


def first_step(launch: Launch) -> int | None:
    """The first step that it ran, which may lie before the first that it logged. None for "from the start"."""
    if launch.number == 1 and launch.resumed_from is None:
        return None
    if launch.last_step is None or launch.resumed_from is None:
        return launch.first_step
    return min(launch.resumed_from + 1, launch.last_step)


def steps_lost(launch: Launch) -> int:
    """The steps that it ran and a later launch ran again."""
    if launch.abandoned_after is None or launch.last_step is None:
        return 0
    return max(0, launch.last_step - max(launch.abandoned_after, launch.resumed_from or 0))


def time_lost(launch: Launch) -> int:
    """The milliseconds from its last surviving step to its end."""
    cut = launch.abandoned_after
    if cut is None or not steps_lost(launch):
        return 0
    clock = max(launch.series.values(), key=len, default=None)
    if clock is None or clock.times is None:
        return launch.ended - launch.started
    return max(0, launch.ended - round(np.interp(cut, clock.steps, clock.times, left=launch.started)))
