"""Surviving history: a resume from step N abandons every point after N that earlier launches logged."""

from collections.abc import Collection, Sequence

from importer.assembly.building.drafts import LaunchDraft
from importer.assembly.building.merging import between, overlay
from importer.model import Ending, Metrics


def find_resumes(drafts: Sequence[LaunchDraft], checkpoints: Collection[int], save_interval: int | None) -> None:
    """Mark each launch that carries on an earlier one, with its checkpoint where the steps leave only one."""
    stepped = [draft for draft in drafts if draft.stepped]
    interval = max((draft.interval for draft in stepped), default=0)  # A launch of few points understates it.
    for position, draft in enumerate(stepped):
        draft.resumed = draft.resumed or position > 0
        if draft.resumed and draft.resumed_from is None:
            saved = {*checkpoints, *(save.step for earlier in stepped[:position] for save in earlier.saves)}
            saved |= {earlier.last or 0 for earlier in stepped[:position] if earlier.ending is Ending.FINISHED}
            draft.resumed_from = _checkpoint_before(draft, saved, save_interval, interval)


def _checkpoint_before(
    draft: LaunchDraft, saved: Collection[int], save_interval: int | None, log_interval: int
) -> int | None:
    start = draft.start or 0
    if draft.interval > 1 and draft.first_logged == start + draft.interval:
        return start  # It evaluated the checkpoint before its first step.
    step = newest_checkpoint(start - 1, saved, save_interval)
    # From an older checkpoint it would have logged sooner.
    if step is not None and (
        not log_interval or draft.first_logged is None or step >= draft.first_logged - log_interval
    ):
        return step
    return start if start in saved else None


def newest_checkpoint(until: int, saved: Collection[int], save_interval: int | None) -> int | None:
    on_grid = [until // save_interval * save_interval] if save_interval else []
    return max((step for step in (*saved, *on_grid) if 0 < step <= until), default=None)


def cuts(drafts: Sequence[LaunchDraft]) -> dict[LaunchDraft, int | None]:
    """For each launch that completed a step, the last of its steps that later launches built on."""
    stepped = [draft for draft in drafts if draft.stepped]
    found: dict[LaunchDraft, int | None] = {}
    needed: int | None = None
    for position in range(len(stepped) - 1, -1, -1):
        draft = stepped[position]
        if needed is not None and _is_side_branch(draft, needed, stepped[:position]):
            found[draft] = min(draft.base, (draft.start or 0) - 1)
        else:
            found[draft] = needed
            needed = draft.base if needed is None else min(needed, draft.base)
    return found


def _is_side_branch(draft: LaunchDraft, needed: int, earlier: Sequence[LaunchDraft]) -> bool:
    """Whether the next launch went back to an earlier launch's checkpoint, which this one never reached."""
    fell_short = draft.last_is_certain and (draft.last or 0) + draft.interval < needed
    return fell_short and any((other.start or 0) <= needed <= (other.last or 0) for other in earlier)


def abandon(drafts: Sequence[LaunchDraft]) -> None:
    for draft, cut in cuts(drafts).items():
        if cut is not None and cut < (draft.last or 0):
            draft.abandoned_after = cut


def surviving(drafts: Sequence[LaunchDraft]) -> Metrics:
    series: Metrics = {}
    for draft in drafts:
        series = overlay(series, between(draft.series, None, draft.abandoned_after), same_events=False)
    return series
