"""Surviving history: a resume from step N abandons every point after N that earlier launches logged."""

from collections.abc import Collection, Sequence

from importer.assembly.building.legs import Leg
from importer.assembly.building.merging import between, overlay
from importer.model import Ending, Metrics


def find_resumes(legs: Sequence[Leg], checkpoints: Collection[int], save_interval: int | None) -> None:
    """Mark each launch that carries on an earlier one, with its checkpoint where the steps leave only one."""
    stepped = [leg for leg in legs if leg.start is not None]
    interval = max((leg.interval for leg in stepped), default=0)  # A launch of few points understates it.
    for position, leg in enumerate(stepped):
        leg.resumed = leg.resumed or position > 0
        if leg.resumed and leg.resumed_from is None:
            saved = {*checkpoints, *(save.step for earlier in stepped[:position] for save in earlier.saves)}
            saved |= {earlier.last or 0 for earlier in stepped[:position] if earlier.ending is Ending.FINISHED}
            leg.resumed_from = _checkpoint_before(leg, saved, save_interval, interval)


def _checkpoint_before(leg: Leg, saved: Collection[int], save_interval: int | None, log_interval: int) -> int | None:
    start = leg.start or 0
    if leg.interval > 1 and leg.first_logged == start + leg.interval:
        return start  # It evaluated the checkpoint before its first step.
    step = newest_checkpoint(start - 1, saved, save_interval)
    # From an older checkpoint it would have logged sooner.
    if step is not None and (not log_interval or leg.first_logged is None or step >= leg.first_logged - log_interval):
        return step
    return start if start in saved else None


def newest_checkpoint(until: int, saved: Collection[int], save_interval: int | None) -> int | None:
    on_grid = [until // save_interval * save_interval] if save_interval else []
    return max((step for step in (*saved, *on_grid) if 0 < step <= until), default=None)


def cuts(legs: Sequence[Leg]) -> dict[Leg, int | None]:
    """For each launch that completed a step, the last of its steps that later launches built on."""
    stepped = [leg for leg in legs if leg.start is not None]
    found: dict[Leg, int | None] = {}
    needed: int | None = None
    for position in range(len(stepped) - 1, -1, -1):
        leg = stepped[position]
        if needed is not None and _is_side_branch(leg, needed, stepped[:position]):
            found[leg] = min(leg.base, (leg.start or 0) - 1)
        else:
            found[leg] = needed
            needed = leg.base if needed is None else min(needed, leg.base)
    return found


def _is_side_branch(leg: Leg, needed: int, earlier: Sequence[Leg]) -> bool:
    """Whether the next launch went back to an earlier launch's checkpoint, which this one never reached."""
    fell_short = leg.last_is_certain and (leg.last or 0) + leg.interval < needed
    return fell_short and any((other.start or 0) <= needed <= (other.last or 0) for other in earlier)


def abandon(legs: Sequence[Leg]) -> None:
    for leg, cut in cuts(legs).items():
        if cut is not None and cut < (leg.last or 0):
            leg.abandoned_after = cut


def surviving(legs: Sequence[Leg]) -> Metrics:
    series: Metrics = {}
    for leg in legs:
        series = overlay(series, between(leg.series, None, leg.abandoned_after), same_events=False)
    return series
