"""The order in which launches ran: by their place in a shared log, their logged times and their steps."""

from collections import defaultdict

from importer.assembly.building.drafts import LaunchDraft
from importer.model import Ending


def in_order(drafts: list[LaunchDraft]) -> list[LaunchDraft]:
    if len(drafts) < 2:
        return drafts
    if all(_began(draft) is not None for draft in drafts):
        return _in_file_order(sorted(drafts, key=lambda draft: _began(draft) or 0))
    interval = min((draft.interval for draft in drafts if draft.interval), default=1)
    ordered = sorted((draft for draft in drafts if draft.stepped), key=lambda draft: _progress(draft, interval))
    ordered = _in_file_order(_finish_last(ordered))
    for draft in sorted((draft for draft in drafts if not draft.stepped), key=lambda each: each.accounts[0].index):
        ordered.insert(_position_of_stepless(draft, ordered), draft)
    return ordered


def _began(draft: LaunchDraft) -> int | None:
    return min((account.outline.started for account in draft.accounts if account.outline.started), default=None)


def _progress(draft: LaunchDraft, interval: int) -> tuple[int, bool, int, int]:
    """Of launches from one checkpoint, the one that got furthest is the one that was not tried again."""
    taken_over = draft.base if draft.resumed_from is not None else (draft.first_logged or draft.start or 0) - 1
    from_scratch = not draft.resumed and (draft.start or 0) <= 1
    return (
        -1 if from_scratch else taken_over // interval,
        draft.ending is Ending.FINISHED,
        draft.last or 0,
        draft.modified,
    )


def _finish_last(drafts: list[LaunchDraft]) -> list[LaunchDraft]:
    """A resume that went further back and then finished came after those that it overtook: nothing follows a finish."""
    finisher = max(
        (draft for draft in drafts if draft.resumed and draft.ending is Ending.FINISHED), key=_last, default=None
    )
    if finisher is None or any(_last(draft) > _last(finisher) for draft in drafts):
        return drafts
    return [*(draft for draft in drafts if draft is not finisher), finisher]


def _last(draft: LaunchDraft) -> tuple[int, int]:
    return draft.last or 0, draft.base if draft.ending is Ending.FINISHED else -1


def _in_file_order(drafts: list[LaunchDraft]) -> list[LaunchDraft]:
    """Let the launches of each file swap among the places that they hold, until they stand as in the file."""
    places: defaultdict[str, list[tuple[int, LaunchDraft]]] = defaultdict(list)
    for draft in drafts:
        for account in draft.accounts:
            places[account.path].append((account.index, draft))
    for entries in places.values():
        in_file = [draft for _, draft in sorted(entries, key=lambda entry: entry[0])]
        for position, draft in zip(sorted(map(drafts.index, in_file)), in_file, strict=True):
            drafts[position] = draft
    return drafts


def _position_of_stepless(draft: LaunchDraft, ordered: list[LaunchDraft]) -> int:
    own = draft.accounts[0]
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
    if draft.resumed:
        lowest = 1 + max((at for at, other in enumerate(ordered) if other.stepped and not other.resumed), default=-1)
    later = (at for at, other in enumerate(ordered) if at >= lowest and _is_later(other, draft))
    return next(later, len(ordered))


def _is_later(other: LaunchDraft, draft: LaunchDraft) -> bool:
    theirs, ours = _began(other), _began(draft)
    return theirs > ours if theirs and ours else other.modified >= draft.modified
