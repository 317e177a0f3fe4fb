"""Whether one launch's curve can go on from another's."""

import numpy as np

from importer.assembly.groups import LaunchFiles
from importer.model import Floats, Trace

COMPARED = 3  # Values on each side of the place where two curves meet.
SAME_LEVEL = 0.35  # How far apart, as a share, two stretches of one curve may lie where they meet.
CLOSE_LEVEL = 0.15
_EPOCH_ROUNDING = 0.01


def reaches(earlier: LaunchFiles, later: LaunchFiles) -> bool:
    """Whether the earlier one got as far as where the later one begins."""
    if _go_by_epochs(earlier, later):
        before, after = (each.first.trace.series["epoch"].values for each in (earlier, later))
        stride = max(np.diff(each).max(initial=0) for each in (before, after)) or before[0]
        return bool(after[0] <= before[-1] + 2 * stride + _EPOCH_ROUNDING)
    slack = 2 * max(earlier.outline.interval, later.outline.interval) or earlier.start or 0
    return (later.start or 0) <= (earlier.last or 0) + slack


def gap_in_level(earlier: LaunchFiles, later: LaunchFiles) -> float | None:
    """How far the later one's first values lie from the other's at that place, as a share of the larger."""
    lead = later.outline.lead
    if lead is None or not all(lead in each.first.trace.series for each in (earlier, later)):
        return None
    by_epochs = _go_by_epochs(earlier, later)
    before, after = (_places(each.first.trace, lead, by_epochs) for each in (earlier, later))
    position = min(int(before.searchsorted(after[0])), len(before) - 1)
    ours = later.outline.opening[:COMPARED]
    theirs = earlier.first.trace.series[lead].values[max(position - 1, 0) : position + COMPARED - 1]
    with np.errstate(all="ignore"):
        gap = np.abs(ours[:, None] - theirs) / np.maximum(np.abs(ours[:, None]), np.abs(theirs))
    return float(np.nan_to_num(gap, nan=0.0, posinf=1.0).min(axis=1).mean())


def _go_by_epochs(*launches: LaunchFiles) -> bool:
    """Steps that were estimated for each launch alone may be on different scales."""
    traces = [launch.first.trace for launch in launches]
    return any(trace.steps_estimated for trace in traces) and all("epoch" in trace.series for trace in traces)


def _places(trace: Trace, key: str, by_epochs: bool) -> Floats:
    steps = trace.series[key].steps.astype(np.float64)
    return np.interp(steps, trace.series["epoch"].steps, trace.series["epoch"].values) if by_epochs else steps
