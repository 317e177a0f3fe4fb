"""Rows that a Trainer printed without their steps, and the evidence that places them."""

from dataclasses import dataclass
from enum import IntEnum

from importer.model.series import Integers, Metrics

UNKNOWN = -1
"""In a column of steps."""


class Role(IntEnum):
    TRAINING = 0
    OTHER = 1  # An evaluation, or whatever else the script logs between the training's rows.
    SUMMARY = 2
    TWIN = 3  # The row before it, printed again by another logger or rank.


@dataclass(frozen=True, slots=True, eq=False)
class Bar:
    """What the progress bar of one launch showed."""

    total: int
    start: int | None  # The step at which it opened. None if that part of the log is gone.
    first_draws: tuple[tuple[int, float], ...]  # The first steps that it showed by itself, with their seconds.
    redraws: Integers  # The steps at which it made way for a printed line, wherever that line went.
    reached: int | None
    proven: bool = True  # False if nothing in its own file shows that it counts a training's steps.


@dataclass(frozen=True, slots=True, eq=False)
class Unplaced:
    rows: Metrics  # Each series' steps are row numbers, from 0.
    roles: Integers
    known: Integers  # The step of a row that names it, or stands between a bar's wipe and its redraw.
    ceilings: Integers  # The next step that a bar or a save shows. Buffering can only make a row late.
    times: Integers | None = None
    bar: Bar | None = None
    interval: int | None = None  # `logging_steps`, from the command line.
    resumed_from: int | None = None  # As the Trainer said.
    asked_from: int | None = None  # As the script was asked, which it may have ignored.
    restored: bool = False  # It loaded a checkpoint before its first step.
