"""Whether a Trainer's launch was a resume, and from which step. At its default log level it does not say."""

from collections.abc import Collection

import numpy as np

from importer.model import Integers
from importer.model.unplaced import Bar, Unplaced

_JUMP = 5  # How many times the next advance of a bar its first one must be.
_SMALLEST_JUMP = 10
_FAST = 10  # Steps a second. A bar that took a second to show its first step is not so fast.


def resume(unplaced: Unplaced, logged: Integers, saves: Collection[int]) -> tuple[bool | None, int | None]:
    """`logged` are the steps of its rows, and `saves` those at which a checkpoint may lie."""
    bar, asked = unplaced.bar, unplaced.asked_from
    if unplaced.resumed_from is not None:
        return unplaced.resumed_from > 0, unplaced.resumed_from or None
    if bar and bar.start:
        return True, bar.start
    if bar and len(bar.redraws) > len(logged):
        logged = bar.redraws
    interval = int(np.diff(logged).max(initial=0)) if len(logged) < 3 else int(np.median(np.diff(logged[:20])) + 0.5)
    first = min([step for step, _ in bar.first_draws[:1]] + logged[:1].tolist(), default=None) if bar else None
    if first is None and len(logged):
        first = int(logged[0])
    if asked and (first is None or first > asked):
        return True, asked
    if first is None:
        return unplaced.restored or None, None
    if bar and bar.start is not None:
        skipped_a_row = 0 < interval < first and len(bar.redraws) > 0 and logged[0] > interval
        if first > 1 and (unplaced.restored or skipped_a_row or _jumped(bar, first)):
            return True, _checkpoint(bar, first, interval, saves)
        at_once = not bar.first_draws or bar.first_draws[0][1] < 1  # It jumped, or its steps are very quick.
        return (None if at_once and first >= max(_SMALLEST_JUMP, interval + 1) else False), None
    if unplaced.restored and first > interval > 0:
        return True, _checkpoint(None, first, interval, saves)
    return (False if first <= interval else None), None


def _jumped(bar: Bar, first: int) -> bool:
    if first < _SMALLEST_JUMP or not bar.first_draws or bar.first_draws[0][0] != first:
        return False
    if len(bar.first_draws) > 1:
        return first > _JUMP * (bar.first_draws[1][0] - first) and _rate_fell(bar)
    seconds = bar.first_draws[0][1]
    return seconds >= 1 and first > _FAST * (seconds + 1)


def _rate_fell(bar: Bar) -> bool:
    """A log that kept only some draws can begin anywhere, but it got there at its usual pace."""
    (first, began), (last, ended) = bar.first_draws[0], bar.first_draws[-1]
    return not (ended > began and first / (began + 1) < 2 * (last - first) / (ended - began))


def _checkpoint(bar: Bar | None, first: int, interval: int, saves: Collection[int]) -> int:
    """A bar draws at most ten times a second. If steps are slower than that, it drew the first one."""
    draws = bar.first_draws if bar else ()
    exact = bool(draws) and draws[0][0] == first and (draws[0][1] >= 1 or (len(draws) > 1 and draws[1][0] == first + 1))
    if exact and first - 1 in saves:
        return first - 1
    reach = max(interval, 1) if not exact or not draws[1:] else draws[1][0] - first
    if near := [step for step in saves if first - reach <= step < first]:
        return max(near)
    return first - 1 if exact or not interval else (first - 1) // interval * interval or first - 1
