"""Resumes that left no mark in a state, but traces in its numbers. A false alarm is worse than a miss."""

import numpy as np

from importer.assembly.saving import steps_per_epoch
from importer.model import Floats, Integers, Metrics, Series

_SIDE = 3  # Points on each side of a jump that must lie on a falling schedule.
_STEEPER = 4
_SLIGHTLY_LOW, _FAR_TOO_LOW = 0.95, 0.8


def inferred_resumes(series: Metrics, save_interval: int | None) -> list[int | None]:
    """The checkpoints' steps, ascending. None stands for a resume at an unknown step."""
    found: list[int | None] = []
    if rate := series.get("learning_rate"):
        for index in _schedule_breaks(rate):
            steps = _checkpoints_between(int(rate.steps[index]), int(rate.steps[index + 1]), series, save_interval)
            found += steps[:1]
    return found or _from_closing_loss(series, save_interval)


def _schedule_breaks(rate: Series) -> list[int]:
    """The points after which a falling learning rate leaves its schedule for another."""
    if len(rate) < 2 * _SIDE:
        return []
    with np.errstate(all="ignore"):
        slopes = np.diff(rate.values) / np.diff(rate.steps)
    jumps = slopes[2:-2]
    sides = np.stack((slopes[:-4], slopes[1:-3], slopes[3:-1], slopes[4:]))
    breaks = (sides < 0).all(axis=0) & ((jumps > 0) | (jumps < _STEEPER * sides.min(axis=0)))
    candidates = (np.flatnonzero(breaks) + 2).tolist()
    peak = float(np.max(rate.values, initial=0, where=np.isfinite(rate.values)))
    return [
        index
        for index in candidates
        if (_is_drop(slopes, index) if slopes[index] < 0 else not _is_restart(rate.values, slopes, index, peak))
    ]


def _is_drop(slopes: Floats, index: int) -> bool:
    """A schedule that falls in stairs, or skipped fp16 steps, would make other slopes nearby as steep."""
    around = np.concatenate((slopes[max(index - 8, 0) : index], slopes[index + 1 : index + 9]))
    return bool(slopes[index] < _STEEPER * around.min())


def _is_restart(values: Floats, slopes: Floats, index: int, peak: float) -> bool:
    """A cosine with restarts goes from its foot to its top, where it is flat. A line is no cosine."""
    after = slopes[index + 1 : index + 4]
    if len(after) == _SIDE and np.ptp(after) < 0.02 * -after.mean():
        return False
    return bool(after[0] > 0.75 * after[1] or (values[index] <= 0.3 * peak and values[index + 1] >= 0.7 * peak))


def _checkpoints_between(first: int, end: int, series: Metrics, save_interval: int | None) -> list[int]:
    """The steps from `first` to before `end` at which a checkpoint may have been saved."""
    for interval in (save_interval, steps_per_epoch(series)):
        if interval and interval >= 1:
            lowest = max(int(first / interval), 1)
            multiples = (
                round(count * interval) for count in range(lowest, min(int(end / interval) + 2, lowest + 10_000))
            )
            if steps := [step for step in multiples if first <= step < end]:
                return steps
    return []


def _from_closing_loss(series: Metrics, save_interval: int | None) -> list[int | None]:
    """It sums only the losses since the last resume. Many versions divide that by all steps, others by their own."""
    loss, closing = series.get("loss"), series.get("train_loss")
    if not (loss and closing) or len(loss) < 2 * _SIDE or not (loss.values > 0).all() or closing.values[-1] <= 0:
        return []
    last = int(closing.steps[-1])
    loss = loss.after(0).until(last)
    sums = np.cumsum(loss.values * np.diff(loss.steps, prepend=0))
    stated = float(closing.values[-1]) * last
    if not len(sums) or not np.isfinite(sums[-1]) or stated > _SLIGHTLY_LOW * sums[-1]:
        return []
    total = sums[-1] + loss.values[-1] * (last - loss.steps[-1])

    def since(steps: Integers) -> Floats:
        return np.asarray(total - np.interp(steps, [0, *loss.steps], [0, *sums]), np.float64)

    saves = np.array(_checkpoints_between(1, last, series, save_interval), np.int64)
    fits = [
        (saves, since(saves), 0.01 if save_interval else 0.002),
        (saves, since(saves) * last / (last - saves), 0.005),
    ]
    if not save_interval:  # Old versions do not say how often they saved, so any logged step may do.
        fits.append((loss.steps, since(loss.steps), 0.002))
    for steps, expected, tolerance in fits:
        errors = np.abs(expected / stated - 1)
        if len(steps) and errors.min() <= tolerance:
            return [int(steps[errors.argmin()])]
    return [None] if stated < _FAR_TOO_LOW * sums[-1] else []
