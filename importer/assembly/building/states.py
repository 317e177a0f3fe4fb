"""Sharing a state's history out among the launches that wrote it, and adding the launches that left no other trace."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from importer.assembly.accounts import Account
from importer.assembly.building.drafts import LaunchDraft, known
from importer.assembly.building.inference import inferred_resumes
from importer.assembly.building.merging import between, overlay, without_empty
from importer.assembly.building.survival import cuts, newest_checkpoint
from importer.assembly.divergence import divergence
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

    def unseen_launch(self, resumed_from: int | None, start: int) -> LaunchDraft:
        return LaunchDraft(
            (), self.account.modified, start=start, last=start, resumed=start > 1, resumed_from=resumed_from
        )


def with_history(
    drafts: list[LaunchDraft], history: History, checkpoints: Collection[int], save_interval: int | None
) -> list[LaunchDraft]:
    state = _State(history.main, _all_points(history), history.last, checkpoints, save_interval)
    if all(not draft.stepped for draft in drafts):
        drafts = _around_stepless(drafts, _stale_launches(history, state), state)
    first = next(draft for draft in drafts if draft.stepped)
    if history.fork_step is not None and (first.start or 0) >= history.fork_step and first.resumed_from is None:
        first.resumed, first.resumed_from = True, history.fork_step
    count = _count_authors(drafts, state)
    authors = _with_unseen(drafts[:count], state)
    _share_out(authors, state)
    if history.fork_step is not None:
        authors = [part for draft in authors for part in _split(draft, [history.fork_step], Evidence.LOGGED)]
    authors = [part for draft in authors for part in _split_where_inferred(draft, state)]
    return authors + drafts[count:]


def _all_points(history: History) -> Metrics:
    """A finished state's summary is not in the checkpoint that a longer training was resumed from."""
    series: Metrics = dict(history.main.trace.series)
    for earlier in history.earlier:
        if earlier.trace.ending is Ending.FINISHED and not earlier.in_checkpoint:
            series = overlay(series, overlay(earlier.trace.series, series, same_events=True), same_events=True)
    return series


def _stale_launches(history: History, state: _State) -> list[LaunchDraft]:
    """With no log at hand, a checkpoint that was left behind is all that shows a rollback."""
    if not history.stale:
        return []
    stale = max(history.stale, key=lambda account: account.trace.last_step or 0)
    parting = divergence(stale, state.account) or state.last
    base = state.checkpoint_until(parting - 1)
    first = LaunchDraft(
        (), stale.modified, dict(stale.trace.series), start=1, last=stale.trace.last_step, ending=Ending.OPEN
    )
    second = state.unseen_launch(base, (base or parting - 1) + 1)
    second.last = state.last
    return [first, second]


def _around_stepless(stepless: list[LaunchDraft], own: list[LaunchDraft], state: _State) -> list[LaunchDraft]:
    if not own:
        own = [state.unseen_launch(None, 1)]
        own[0].last = state.last
    finished = state.account.trace.ending is Ending.FINISHED
    later = [draft for draft in stepless if draft.modified > state.account.modified or (draft.resumed and not finished)]
    return [*(draft for draft in stepless if draft not in later), *own, *later]


def _count_authors(drafts: list[LaunchDraft], state: _State) -> int:
    """How many of the launches ran before the state was saved."""
    inside = [
        (at, draft)
        for at, draft in enumerate(drafts)
        if draft.stepped and (draft.base < state.last or not draft.resumed)
    ]
    for at, draft in reversed(inside):
        if (draft.last or 0) >= state.last and _parting(draft, state) is None:
            return at + 1
    if state.account.trace.ending is not Ending.FINISHED:
        while inside and _parting(inside[-1][1], state) is not None and _replays(inside[-1][1], state):
            inside.pop()
    return inside[-1][0] + 1 if inside else 0


def _replays(draft: LaunchDraft, state: _State) -> bool:
    """Whether a launch went back behind the state, and has not yet overwritten it."""
    return draft.resumed and draft.modified > state.account.modified


def _parting(draft: LaunchDraft, state: _State) -> int | None:
    """The step from which a launch's losses are not the state's."""
    key = loss_key({key: points for key, points in draft.series.items() if key in state.series})
    if key is None or draft.steps_estimated:
        return None
    ours, theirs = draft.series[key].shared_with(state.series[key])
    same = draft.rounding.agree(key, ours.values, theirs.values)
    if not len(same) or same[-1]:
        return None
    return int(ours.steps[np.flatnonzero(same)[-1] + 1 if same.any() else 0])


def _with_unseen(drafts: list[LaunchDraft], state: _State) -> list[LaunchDraft]:
    """Add a launch wherever the state holds steps that none of these can have run."""
    stepped = [draft for draft in drafts if draft.stepped]
    filled = [state.unseen_launch(None, 1)] if not stepped or (stepped[0].resumed and stepped[0].base > 0) else []
    built_on = cuts(drafts)
    for draft in drafts:
        filled.append(draft)
        cut = built_on.get(draft)
        if not draft.stepped or not draft.accounts or (cut is not None and cut <= draft.base):
            continue
        needed = state.last if cut is None else cut
        stopped = draft.failure is not None and draft.last_is_certain and (draft.last or 0) + 1 < needed
        parting = _parting(draft, state)
        if stopped or (parting is not None and parting <= needed):
            reached = min(known((draft.last, parting and parting - 1)))
            base = state.checkpoint_until(reached)
            filled.append(state.unseen_launch(base, (base or reached) + 1))
            filled[-1].last = needed
    return filled


def _share_out(drafts: list[LaunchDraft], state: _State) -> None:
    """Give each launch the state's points of its stretch, which are exact, and hold those that a buffer lost."""
    built_on = cuts(drafts)
    stepped = [draft for draft in drafts if draft.stepped]
    after: int | None = None
    for draft in stepped:
        cut = built_on[draft]
        if cut is not None and (cut <= draft.base or (after is not None and cut <= after)):
            continue
        share = between(state.series, after, cut)
        end = state.last if cut is None else min(cut, state.last)
        if draft.steps_estimated:
            draft.series = _without_guesses(draft.series, share, end)
            draft.steps_estimated = any(points.steps[-1] > end for points in draft.series.values())
        draft.series = overlay(draft.series, share, same_events=True)
        draft.last = max(draft.last or 0, end)
        after = cut
    author, trace = stepped[-1], state.account.trace
    author.setup.planned_steps = author.setup.planned_steps or trace.setup.planned_steps
    if author.ending is not Ending.FINISHED:
        author.ending = trace.ending if (author.last or 0) <= state.last else Ending.OPEN


def _without_guesses(series: Metrics, share: Metrics, end: int) -> Metrics:
    return without_empty((key, points.after(end - 1) if key in share else points) for key, points in series.items())


def _split_where_inferred(draft: LaunchDraft, state: _State) -> list[LaunchDraft]:
    if draft.accounts or not draft.stepped:
        return [draft]
    whole = not draft.resumed and draft.last == state.last
    series = draft.series if whole else {key: points for key, points in draft.series.items() if key != "train_loss"}
    steps = inferred_resumes(series, state.save_interval)
    if steps == [None]:
        draft.resumed, draft.evidence = True, Evidence.INFERRED
    return _split(draft, known(steps), Evidence.INFERRED)


def _split(draft: LaunchDraft, steps: list[int], evidence: Evidence) -> list[LaunchDraft]:
    steps = [step for step in steps if draft.start is not None and draft.start <= step < (draft.last or 0)]
    if draft.accounts or not steps:
        return [draft]
    parts = [
        LaunchDraft(
            (),
            draft.modified,
            between(draft.series, after, until),
            start=draft.start if after is None else after + 1,
            last=draft.last if until is None else until,
            resumed=draft.resumed or after is not None,
            resumed_from=draft.resumed_from if after is None else after,
            evidence=draft.evidence if after is None else evidence,
            ending=Ending.OPEN,
        )
        for after, until in pairwise([None, *steps, None])
    ]
    parts[-1].ending, parts[-1].setup = draft.ending, draft.setup
    return parts
