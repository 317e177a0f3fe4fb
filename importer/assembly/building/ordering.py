"""The order in which launches ran: by their place in a shared log, their logged times and their steps."""

from collections import defaultdict

from importer.assembly.building.legs import Leg
from importer.model import Ending


def in_order(legs: list[Leg]) -> list[Leg]:
    if len(legs) < 2:
        return legs
    if all(_began(leg) is not None for leg in legs):
        return _in_file_order(sorted(legs, key=lambda leg: _began(leg) or 0))
    interval = min((leg.interval for leg in legs if leg.interval), default=1)
    ordered = sorted((leg for leg in legs if leg.start is not None), key=lambda leg: _progress(leg, interval))
    ordered = _in_file_order(_finish_last(ordered))
    for leg in sorted((leg for leg in legs if leg.start is None), key=lambda each: each.accounts[0].index):
        ordered.insert(_position_of_stepless(leg, ordered), leg)
    return ordered


def _began(leg: Leg) -> int | None:
    return min((account.outline.started for account in leg.accounts if account.outline.started), default=None)


def _progress(leg: Leg, interval: int) -> tuple[int, bool, int, int]:
    """Of launches from one checkpoint, the one that got furthest is the one that was not tried again."""
    taken_over = leg.base if leg.resumed_from is not None else (leg.first_logged or leg.start or 0) - 1
    from_scratch = not leg.resumed and (leg.start or 0) <= 1
    return -1 if from_scratch else taken_over // interval, leg.ending is Ending.FINISHED, leg.last or 0, leg.modified


def _finish_last(legs: list[Leg]) -> list[Leg]:
    """A resume that went further back and then finished came after those that it overtook: nothing follows a finish."""
    finisher = max((leg for leg in legs if leg.resumed and leg.ending is Ending.FINISHED), key=_last, default=None)
    if finisher is None or any(_last(leg) > _last(finisher) for leg in legs):
        return legs
    return [*(leg for leg in legs if leg is not finisher), finisher]


def _last(leg: Leg) -> tuple[int, int]:
    return leg.last or 0, leg.base if leg.ending is Ending.FINISHED else -1


def _in_file_order(legs: list[Leg]) -> list[Leg]:
    """Let the launches of each file swap among the places that they hold, until they stand as in the file."""
    places: defaultdict[str, list[tuple[int, Leg]]] = defaultdict(list)
    for leg in legs:
        for account in leg.accounts:
            places[account.path].append((account.index, leg))
    for entries in places.values():
        in_file = [leg for _, leg in sorted(entries, key=lambda entry: entry[0])]
        for position, leg in zip(sorted(map(legs.index, in_file)), in_file, strict=True):
            legs[position] = leg
    return legs


def _position_of_stepless(leg: Leg, ordered: list[Leg]) -> int:
    own = leg.accounts[0]
    in_file = [
        (account.index, position)
        for position, other in enumerate(ordered)
        for account in other.accounts
        if account.path == own.path
    ]
    if earlier := [position for index, position in in_file if index < own.index]:
        return max(earlier) + 1
    if in_file:
        return min(position for _, position in in_file)
    lowest = 0
    if leg.resumed:
        lowest = 1 + max(
            (at for at, other in enumerate(ordered) if other.start is not None and not other.resumed), default=-1
        )
    later = (at for at, other in enumerate(ordered) if at >= lowest and _is_later(other, leg))
    return next(later, len(ordered))


def _is_later(other: Leg, leg: Leg) -> bool:
    theirs, ours = _began(other), _began(leg)
    return theirs > ours if theirs and ours else other.modified >= leg.modified
