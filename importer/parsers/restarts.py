"""Where a program was started again, as the steps of its main key show it.

A step that goes back is a rollback, a fresh start, a second writer or another axis. Only the first two are restarts.
"""

from collections.abc import Sequence

import numpy as np

from importer.model import Floats, Integers

_NEARBY = 8  # Rows within which two writers take turns.
_CLOCK_RESET = 0.75  # The clocks of two writers differ by seconds, while a new launch's begins near zero.


def find(steps: Integers, clock: Floats | None, one_row_per_step: bool) -> list[int]:
    """The positions at which a new launch begins. A clock counts the seconds since its launch began."""
    back = np.flatnonzero(steps[1:] < steps[:-1]) + 1
    starts = _without_second_writers(steps.tolist(), back.tolist()) if len(back) else []
    repeats = np.flatnonzero(steps[1:] == steps[:-1]) + 1
    if one_row_per_step and len(starts) == len(back) and 3 * len(repeats) < len(steps):
        starts += repeats.tolist()
    if clock is not None:
        if not one_row_per_step:  # Then a step may go back because of a second writer, whose clock runs on.
            starts = [start for start in starts if clock[start] < clock[start - 1]]
        starts += (np.flatnonzero(clock[1:] < _CLOCK_RESET * clock[:-1] - 1) + 1).tolist()
    return sorted(set(starts))


def stride(steps: Sequence[int] | Integers) -> int | None:
    """The logging interval at the start of some steps."""
    distinct = np.unique(steps[: 8 * _NEARBY])[:3].tolist()
    return distinct[-1] - distinct[-2] if len(distinct) > 1 else None  # The very first step is often an extra.


def is_fresh_start(earlier: Integers, later: Integers) -> bool:
    """Whether a launch began at step 0, given the steps of the training before it."""
    first, interval = int(later[0]), stride(later) or stride(earlier)
    if interval is None:
        return first <= int(earlier[0])
    if first <= earlier[0]:  # A file may itself begin with a resume, and hold another from the same checkpoint.
        return first <= 3 * interval
    return first <= interval and interval != stride(earlier)


def _without_second_writers(steps: list[int], back: list[int]) -> list[int]:
    starts = []
    lagged_at, lag = -1, 0
    for position in back:
        drop = steps[position - 1] - steps[position]
        lags_as_before = position - lagged_at <= 4 * _NEARBY and drop <= 3 * lag
        if lags_as_before or _first_writer_goes_on(steps, position):
            lagged_at, lag = position, max(drop, lag if lags_as_before else 0)
        else:
            starts.append(position)
            lag = 0
    return starts


def _first_writer_goes_on(steps: list[int], position: int) -> bool:
    """After a restart the steps climb back one by one. A writer that never stopped leaps to its next."""
    reached = steps[position - 1]
    before = max((step for step in steps[max(position - _NEARBY, 0) : position] if step < reached), default=None)
    if before is None:
        return False
    ahead = steps[position : position + _NEARBY]
    following = 2 * reached - before
    return following in ahead and ahead[ahead.index(following) - 1] < reached
