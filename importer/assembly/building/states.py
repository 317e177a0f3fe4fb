"""Sharing a state's history out among the launches that wrote it, and adding the launches that left no other trace."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from importer.assembly.accounts import Account
from importer.assembly.building.inference import inferred_resumes
from importer.assembly.building.legs import Leg, known
from importer.assembly.building.merging import between, overlay, without_empty
from importer.assembly.building.survival import cuts, newest_checkpoint
from importer.assembly.comparison import divergence
from importer.assembly.groups import History
from importer.model import Ending, Evidence, Metrics, loss_key


@dataclass(frozen=True)
class _State:
    account: Account
    series: Metrics
    last: int
    checkpoints: Collection[int]
    save_interval: int | None

    def checkpoint_until(self, step: int) -> int | None:
        return newest_checkpoint(step, self.checkpoints, self.save_interval)

    def unseen_leg(self, resumed_from: int | None, start: int) -> Leg:
        return Leg((), self.account.modified, start=start, last=start, resumed=start > 1, resumed_from=resumed_from)


def with_history(
    legs: list[Leg], history: History, checkpoints: Collection[int], save_interval: int | None
) -> list[Leg]:
    state = _State(history.main, _all_points(history), history.last, checkpoints, save_interval)
    if all(leg.start is None for leg in legs):
        legs = _around_stepless(legs, _stale_legs(history, state), state)
    first = next(leg for leg in legs if leg.start is not None)
    if history.fork_step is not None and (first.start or 0) > history.fork_step and first.resumed_from is None:
        first.resumed, first.resumed_from = True, history.fork_step
    count = _count_authors(legs, state)
    authors = _with_unseen(legs[:count], state)
    _share_out(authors, state)
    if history.fork_step is not None:
        authors = [part for leg in authors for part in _split(leg, [history.fork_step], Evidence.LOGGED)]
    authors = [part for leg in authors for part in _split_where_inferred(leg, state)]
    return authors + legs[count:]


def _all_points(history: History) -> Metrics:
    """A finished state's summary is not in the checkpoint that a longer training was resumed from."""
    series: Metrics = dict(history.main.trace.series)
    for earlier in history.earlier:
        if earlier.trace.ending is Ending.FINISHED and not earlier.in_checkpoint:
            series = overlay(series, overlay(earlier.trace.series, series, same_events=True), same_events=True)
    return series


def _stale_legs(history: History, state: _State) -> list[Leg]:
    """With no log at hand, a checkpoint that was left behind is all that shows a rollback."""
    if not history.stale:
        return []
    stale = max(history.stale, key=lambda account: account.trace.last_step or 0)
    parting = divergence(stale, state.account) or state.last
    base = state.checkpoint_until(parting - 1)
    first = Leg((), stale.modified, dict(stale.trace.series), start=1, last=stale.trace.last_step, ending=Ending.OPEN)
    second = state.unseen_leg(base, (base or parting - 1) + 1)
    second.last = state.last
    return [first, second]


def _around_stepless(stepless: list[Leg], own: list[Leg], state: _State) -> list[Leg]:
    if not own:
        own = [state.unseen_leg(None, 1)]
        own[0].last = state.last
    finished = state.account.trace.ending is Ending.FINISHED
    later = [leg for leg in stepless if leg.modified > state.account.modified or (leg.resumed and not finished)]
    return [*(leg for leg in stepless if leg not in later), *own, *later]


def _count_authors(legs: list[Leg], state: _State) -> int:
    """How many of the launches ran before the state was saved."""
    inside = [
        (at, leg) for at, leg in enumerate(legs) if leg.start is not None and (leg.base < state.last or not leg.resumed)
    ]
    for at, leg in reversed(inside):
        if (leg.last or 0) >= state.last and _parting(leg, state) is None:
            return at + 1
    if state.account.trace.ending is not Ending.FINISHED:
        while inside and _parting(inside[-1][1], state) is not None and _replays(inside[-1][1], state):
            inside.pop()
    return inside[-1][0] + 1 if inside else 0


def _replays(leg: Leg, state: _State) -> bool:
    """Whether a launch went back behind the state, and has not yet overwritten it."""
    return leg.resumed and leg.modified > state.account.modified


def _parting(leg: Leg, state: _State) -> int | None:
    """The step from which a launch's losses are not the state's."""
    key = loss_key({key: points for key, points in leg.series.items() if key in state.series})
    if key is None or leg.steps_estimated:
        return None
    ours, theirs = leg.series[key].shared_with(state.series[key])
    same = leg.rounding.agree(key, ours.values, theirs.values)
    if not len(same) or same[-1]:
        return None
    return int(ours.steps[np.flatnonzero(same)[-1] + 1 if same.any() else 0])


def _with_unseen(legs: list[Leg], state: _State) -> list[Leg]:
    """Add a launch wherever the state holds steps that none of these can have run."""
    stepped = [leg for leg in legs if leg.start is not None]
    filled = [state.unseen_leg(None, 1)] if not stepped or (stepped[0].resumed and stepped[0].base > 0) else []
    built_on = cuts(legs)
    for leg in legs:
        filled.append(leg)
        cut = built_on.get(leg)
        if leg.start is None or not leg.accounts or (cut is not None and cut <= leg.base):
            continue
        needed = state.last if cut is None else cut
        stopped = leg.failure is not None and leg.last_is_certain and (leg.last or 0) + 1 < needed
        parting = _parting(leg, state)
        if stopped or (parting is not None and parting <= needed):
            reached = min(known((leg.last, parting and parting - 1)))
            base = state.checkpoint_until(reached)
            filled.append(state.unseen_leg(base, (base or reached) + 1))
            filled[-1].last = needed
    return filled


def _share_out(legs: list[Leg], state: _State) -> None:
    """Give each launch the state's points of its stretch, which are exact, and hold those that a buffer lost."""
    built_on = cuts(legs)
    stepped = [leg for leg in legs if leg.start is not None]
    after: int | None = None
    for leg in stepped:
        cut = built_on[leg]
        if cut is not None and (cut <= leg.base or (after is not None and cut <= after)):
            continue
        share = between(state.series, after, cut)
        end = state.last if cut is None else min(cut, state.last)
        if leg.steps_estimated:
            leg.series = _without_guesses(leg.series, share, end)
            leg.steps_estimated = any(points.steps[-1] > end for points in leg.series.values())
        leg.series = overlay(leg.series, share, same_events=True)
        leg.last = max(leg.last or 0, end)
        after = cut
    author, trace = stepped[-1], state.account.trace
    author.setup.planned_steps = author.setup.planned_steps or trace.setup.planned_steps
    if author.ending is not Ending.FINISHED:
        author.ending = trace.ending if (author.last or 0) <= state.last else Ending.OPEN


def _without_guesses(series: Metrics, share: Metrics, end: int) -> Metrics:
    return without_empty((key, points.after(end - 1) if key in share else points) for key, points in series.items())


def _split_where_inferred(leg: Leg, state: _State) -> list[Leg]:
    if leg.accounts or leg.start is None:
        return [leg]
    whole = not leg.resumed and leg.last == state.last
    series = leg.series if whole else {key: points for key, points in leg.series.items() if key != "train_loss"}
    steps = inferred_resumes(series, state.save_interval)
    if steps == [None]:
        leg.resumed, leg.evidence = True, Evidence.INFERRED
    return _split(leg, known(steps), Evidence.INFERRED)


def _split(leg: Leg, steps: list[int], evidence: Evidence) -> list[Leg]:
    steps = [step for step in steps if leg.start is not None and leg.start <= step < (leg.last or 0)]
    if leg.accounts or not steps:
        return [leg]
    parts = [
        Leg(
            (),
            leg.modified,
            between(leg.series, after, until),
            start=leg.start if after is None else after + 1,
            last=leg.last if until is None else until,
            resumed=leg.resumed or after is not None,
            resumed_from=leg.resumed_from if after is None else after,
            evidence=leg.evidence if after is None else evidence,
            ending=Ending.OPEN,
        )
        for after, until in pairwise([None, *steps, None])
    ]
    parts[-1].ending, parts[-1].setup = leg.ending, leg.setup
    return parts
