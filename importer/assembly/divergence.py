"""Where two of a Trainer's states part."""

import numpy as np

from importer.assembly.accounts import Account
from importer.assembly.comparison import TIMING
from importer.model import Ending, Metrics, Series


def divergence(ours: Account, theirs: Account) -> int | None:
    """The first step at which two states differ in any key."""
    own, other = ours.trace.series, theirs.trace.series
    end = min(ours.trace.last_step or 0, theirs.trace.last_step or 0)
    keys = [key for key in own if key in other]
    if _evaluated_alike_on_start(own, other):
        keys = [key for key in keys if key != "epoch" and not key.startswith("eval")]
    partings = [(key, _first_difference(own[key], other[key], end)) for key in keys]
    closed = [each.trace.last_step for each in (ours, theirs) if each.trace.ending is Ending.FINISHED]
    # A script often evaluates once more after training, which replaces the last step's figures in the final state.
    replaced = closed[0] if len(closed) == 1 else None
    return min(
        (step for key, step in partings if step is not None and (step != replaced or key == "loss")), default=None
    )


def _evaluated_alike_on_start(ours: Metrics, theirs: Metrics) -> bool:
    """Such states share their first launch, and each resume has evaluated its checkpoint over again."""
    timings = [
        (points.at(0), theirs[key].at(0)) for key, points in ours.items() if key in theirs and TIMING.search(key)
    ]
    return any(left is not None and left == right for left, right in timings)


def _first_difference(ours: Series, theirs: Series, end: int) -> int | None:
    count = min(len(ours), len(theirs))
    left, right = ours[:count], theirs[:count]
    if left.values.tobytes() == right.values.tobytes() and left.steps.tobytes() == right.steps.tobytes():
        return None
    unequal = (left.values != right.values) & ~(np.isnan(left.values) & np.isnan(right.values))
    steps = np.minimum(left.steps, right.steps)
    # A closing summary adds points at the last step, which a state that went on does not have.
    differs = np.where(left.steps == right.steps, unequal, steps < end)
    return int(steps[differs.argmax()]) if differs.any() else None


def first_timing(series: Metrics) -> int | None:
    return min((int(series[key].steps[0]) for key in series if TIMING.search(key)), default=None)
