"""A time for every point: the logged one, else one from elapsed times, else the file's. No duration is invented."""

from collections.abc import Sequence

import numpy as np

from importer.assembly.building.drafts import LaunchDraft, known
from importer.assembly.building.merging import NO_TIME
from importer.model import Floats, Integers, Series

_CENTURY = 3.2e9  # Seconds. An elapsed time beyond it is no elapsed time.


def assign_times(drafts: Sequence[LaunchDraft]) -> bool:
    """Give the launches and their points times, and tell whether any had to be estimated."""
    estimated = False
    following: int | None = None
    for draft in reversed(drafts):
        if logged := _logged(draft):
            steps, times = logged
        else:
            steps, times = _estimated(draft, min(known((draft.modified, following))))
            estimated |= bool(draft.series) or (draft.started is None and not any(each.series for each in drafts))
        draft.series = {key: _stamped(points, steps, times) for key, points in draft.series.items()}
        draft.started = min(known((draft.started, int(times.min()))))
        draft.ended = max(known((draft.ended, int(times.max()))))
        following = draft.started
    return estimated


def _logged(draft: LaunchDraft) -> tuple[Integers, Integers] | None:
    timed = [(points.steps, points.times) for points in draft.series.values() if points.times is not None]
    if not timed:
        return None
    steps, times = (np.concatenate(column) for column in zip(*timed, strict=True))
    has_time = times != NO_TIME
    if has_time.all() and len(timed) == len(draft.series):
        return steps, times  # No point will be looked up in them, so they need no order.
    steps, first = np.unique(steps[has_time], return_index=True)
    return (steps, times[has_time][first]) if len(steps) else None


def _estimated(draft: LaunchDraft, latest: int) -> tuple[Integers, Integers]:
    ends = np.array([draft.base if draft.resumed else 0, draft.last or 0], np.int64)
    steps, seconds = _elapsed(draft, ends)
    if not seconds.any() and draft.started is not None and draft.ended is not None and ends[0] < ends[1]:
        return ends, np.array([draft.started, draft.ended], np.int64)
    offsets = (seconds * 1000).astype(np.int64)
    start = draft.started if draft.started is not None else (draft.ended or latest) - int(offsets.max())
    return steps, np.maximum(start + offsets, 0)


def _elapsed(draft: LaunchDraft, ends: Integers) -> tuple[Integers, Floats]:
    if draft.elapsed and len(shown := _sane(draft.elapsed)):
        if shown.steps[0] <= ends[0]:
            return shown.steps, shown.values
        return np.append(ends[0], shown.steps), np.append(0.0, shown.values)
    if (runtime := draft.series.get("train_runtime")) and len(shown := _sane(runtime)) and ends[0] < shown.steps[-1]:
        return np.array([ends[0], shown.steps[-1]]), np.array([0.0, shown.values[-1]])
    return ends[:1], np.zeros(1)


def _sane(seconds: Series) -> Series:
    return seconds[(seconds.values >= 0) & (seconds.values < _CENTURY)]


def _stamped(points: Series, steps: Integers, times: Integers) -> Series:
    if points.times is not None and points.times.min() != NO_TIME:
        return points
    filled = np.interp(points.steps, steps, times).astype(np.int64)
    own = filled if points.times is None else np.where(points.times == NO_TIME, filled, points.times)
    return Series(points.steps, points.values, own)
