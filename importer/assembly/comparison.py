"""Whether two accounts give the same values."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from importer.assembly.accounts import Account
from importer.assembly.outlines import lead_key
from importer.assembly.saving import first_save
from importer.model import Ending, Floats, Metrics, Rounding, Series, loss_key

# Equal seeds give equal losses, but never equal run times.
TIMING = re.compile(r"runtime|per_second|elapsed|(?<![a-z])time", re.IGNORECASE)

# The keys that every writer copies unchanged. Others, such as memory or an averaged time, differ between two writers.
_DECISIVE = re.compile(r"learning_rate|.*runtime")
# The keys that agree only by descent. A learning rate is the same all through a sweep.
_TELLING = re.compile(r"grad.norm|.*(?:loss|runtime)")
_MOST_ALIGNMENTS = 50
_NEARLY_ALL = 0.9
_ENOUGH = 16


@dataclass(frozen=True, slots=True)
class Agreement:
    """How the values of one account compare with another's, on the key that says most."""

    shared: int = 0
    equal: int = 0
    opening: int = 0  # How many agree before the first that does not.
    parts_at: int | None = None  # The other's step of that one.
    shift: int = 0  # What to add to this account's steps to count as the other does.
    digits: float = 0  # Those of the opening that agree. A loss of 0, or of 0.7 to one decimal, agrees by chance.

    @property
    def complete(self) -> bool:
        return self.opening > 0 and self.equal >= _NEARLY_ALL * self.shared

    def convinces(self, *, neighbours: bool) -> bool:
        return self.digits >= (3 if neighbours else 6)

    @property
    def contradicts(self) -> bool:
        return self.shared > 0 and self.opening == 0


def agreement(ours: Account, theirs: Account, *, every_key: bool = False) -> Agreement:
    common = {key: points for key, points in ours.rows.items() if key in theirs.rows and key != "epoch"}
    lead, found = _on_lead_key(ours, theirs, common)
    if not found.opening:
        return found
    for key in common:
        decisive, telling = every_key or _DECISIVE.fullmatch(key), _TELLING.fullmatch(key)
        if key != lead and (decisive or telling):
            check = _compare(key, ours, theirs, found.shift)
            if decisive and check.contradicts and _must_be_shared(key, lead, ours, theirs, found):
                return Agreement(found.shared, parts_at=check.parts_at)
            found = replace(found, digits=found.digits + check.digits) if telling else found
    return found


def _on_lead_key(ours: Account, theirs: Account, common: Metrics) -> tuple[str, Agreement]:
    """The loss is compared, or an evaluation's where the two have no step of it in common."""
    # Writers count from 0 or from 1, but one writer always counts alike.
    alike = ours.trace.unplaced or theirs.trace.unplaced or ours.source.format == theirs.source.format
    first = lead_key(common)
    second = loss_key({key: points for key, points in common.items() if key not in (first, "train_loss")})
    for lead in filter(None, (first, second)):
        tries = (_compare(lead, ours, theirs, shift) for shift in ((0,) if alike else (0, 1, -1)))
        found = max(tries, key=lambda each: (each.opening, each.shared if each.shift == 0 else -1))
        if found.shared:
            return lead, found
    return "", Agreement()


def _must_be_shared(key: str, lead: str, ours: Account, theirs: Account, found: Agreement) -> bool:
    """Whether our first point of a key would be theirs too, were both of one training."""
    series = ours.trace.series
    if key not in series:
        return found.parts_at is None
    step = int(series[key].steps[0]) + found.shift
    if found.parts_at is not None and step >= found.parts_at:
        return False  # It was rolled back.
    if not (theirs.trace.cumulative and TIMING.search(key)):
        return True
    if key == "train_runtime":
        return _close_together(lead, ours, theirs)
    # A state keeps a launch's points up to its last checkpoint. A replay of the rest may differ in timings alone.
    interval = first_save(theirs.trace) or 1
    return step <= ((ours.trace.last_step or 0) - 1) // interval * interval


def _close_together(lead: str, ours: Account, state: Account) -> bool:
    """Whether a launch finished at the state's last value, and no later one wrote the state again without training."""
    rounding = ours.trace.rounding | state.trace.rounding
    closing = state.rows.get("train_loss")
    if ours.trace.ending is not Ending.FINISHED or (closing and closing.values[-1] == 0):
        return False
    return bool(rounding.agree(lead, ours.rows[lead].values[-1:], state.rows[lead].values[-1:]).all())


def _compare(key: str, ours: Account, theirs: Account, shift: int) -> Agreement:
    rounding = ours.trace.rounding | theirs.trace.rounding
    if ours.trace.unplaced or theirs.trace.unplaced:
        found = _compare_in_order(key, ours.rows[key], theirs.rows[key], rounding)
        if found.opening or any(each.trace.steps_estimated or key not in each.trace.series for each in (ours, theirs)):
            return found
    own = ours.trace.series[key]
    left, right = Series(own.steps + shift, own.values).shared_with(theirs.trace.series[key])
    return _tally(key, left.values, right, rounding, shift)


def _compare_in_order(key: str, ours: Series, theirs: Series, rounding: Rounding) -> Agreement:
    """Without steps, our values must turn up among theirs as a run."""
    offsets = np.flatnonzero(rounding.agree(key, ours.values[:1], theirs.values))[:_MOST_ALIGNMENTS].tolist()
    tallies = []
    for offset in offsets or [0]:
        right = theirs[offset : offset + len(ours)]
        tallies.append(_tally(key, ours.values[: len(right)], right, rounding, 0))
    return max(tallies, key=lambda each: each.opening)


def _tally(key: str, ours: Floats, theirs: Series, rounding: Rounding, shift: int) -> Agreement:
    same = rounding.agree(key, ours, theirs.values)
    equal = int(np.count_nonzero(same))
    opening = equal if equal == len(same) else int(same.argmin())
    sizes = {abs(value) for value in ours[: min(opening, _ENOUGH)].tolist() if 0 < abs(value) < math.inf}
    digits = sum(max(0, -math.log10(rounding.absolute / size + rounding.relative + 1e-6)) for size in sizes)
    return Agreement(
        len(same), equal, opening, None if equal == len(same) else int(theirs.steps[opening]), shift, digits
    )


def conflict(values: Iterable[object]) -> bool:
    """Whether those that are known differ."""
    return len(set(values) - {None}) > 1
