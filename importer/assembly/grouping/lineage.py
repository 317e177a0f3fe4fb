"""Which earlier launch a resumed one carries on."""

from collections import defaultdict
from typing import NamedTuple

from importer.assembly import paths
from importer.assembly.grouping import continuity
from importer.assembly.grouping.candidates import Neighbourhood
from importer.assembly.grouping.roster import Roster, writes_elsewhere
from importer.assembly.groups import Group, LaunchFiles

_RUN_ID = "wandb_run_id"


class _Claim(NamedTuple):
    """The evidence that one launch carries on another, the weightiest first."""

    named: bool
    same_plan: bool
    reaches: bool
    same_file: bool
    file_nearness: int
    same_folder: bool
    goes_further: bool
    level: float
    time: int


def link_resumes(roster: Roster) -> None:
    stepped = [launch for launch in roster.launches if launch.stepped]
    nearby = Neighbourhood((home, launch.time, launch) for launch in stepped for home in launch.homes)
    by_name: defaultdict[str, list[LaunchFiles]] = defaultdict(list)
    for launch in stepped:
        for name in _names(launch):
            by_name[name].append(launch)
    for launch in sorted((each for each in stepped if not each.fresh), key=lambda each: (each.start, each.time)):
        if _follow_loaded_checkpoint(roster, launch):
            continue
        before, _ = roster.in_same_file(launch)
        candidates = [*before, *(other for name in sorted(_names(launch)) for other in by_name[name][-50:])]
        candidates += (other for home in launch.homes for other in nearby.around(home, launch.time))
        claims = {other: claim for other in dict.fromkeys(candidates) if (claim := _claim(launch, other, before))}
        for other in sorted(claims, key=claims.__getitem__, reverse=True):
            reason = f"carries on the steps of {paths.name(other.first.path)}"
            # Another try from the same checkpoint does not say where that checkpoint came from.
            if _follow(roster, launch, roster.group_of(other), reason) and other.start != launch.start:
                break


def _folders_named(launch: LaunchFiles) -> list[str]:
    return [folder for folder in (launch.output_dir, launch.resumed_checkpoint) if folder]


def _names(launch: LaunchFiles) -> set[str]:
    names = {name for folder in _folders_named(launch) for name in paths.parts_of(folder)[-1:]}
    return names | {run_id} if (run_id := _run_id(launch)) else names


def _run_id(launch: LaunchFiles) -> str | None:
    return next(
        (each.trace.setup.params[_RUN_ID] for each in launch.accounts if _RUN_ID in each.trace.setup.params), None
    )


def _follow_loaded_checkpoint(roster: Roster, launch: LaunchFiles) -> bool:
    step = launch.start or 0
    owners = [group for group in roster.histories_in(roster.loaded_folder(launch)) if group.last >= step - 1]
    owners = owners or roster.histories_in(roster.loaded_folder(launch))
    if not owners or roster.group_of(launch) in owners:
        return False
    return _follow(roster, launch, max(owners, key=lambda group: group.main.modified), "resumes from its checkpoint")


def _follow(roster: Roster, launch: LaunchFiles, parent: Group, reason: str) -> bool:
    own = roster.group_of(launch)
    if own is parent:
        return True
    folders = {parent.output_folder, *(account.folder for account in parent.accounts)} - {None}
    lies_elsewhere = bool(own.output_folder and parent.output_folder) and own.output_folder not in folders
    if (writes_elsewhere(launch, parent) or lies_elsewhere) and _went_on(parent, launch):
        if launch.resumed:
            own.forked_from = own.forked_from or launch.resumed_checkpoint or parent.output_folder or parent.output_dir
        return bool(launch.resumed)
    return roster.join(launch, parent, reason)


def _went_on(parent: Group, launch: LaunchFiles) -> bool:
    """Whether a training finished or saved again after the step that a launch took from it, which makes a fork."""
    saves = [save.step for account in parent.accounts for save in account.trace.saves]
    saves += [parent.history.last] if parent.history else []
    planned = parent.main.trace.setup.planned_steps
    finished = any(each.finished for each in parent.launches) or (planned is not None and parent.last >= planned)
    return finished or max(saves, default=0) > (launch.start or 0)


def _claim(launch: LaunchFiles, other: LaunchFiles, before: list[LaunchFiles]) -> _Claim | None:
    if other is launch or other.start is None or not _came_first(other, launch, other in before):
        return None
    same_run = _run_id(launch) is not None and _run_id(launch) == _run_id(other)
    named = same_run or any(paths.alike(each, other.output_dir) for each in _folders_named(launch))
    reaches, level = continuity.reaches(other, launch), continuity.gap_in_level(other, launch)
    if not (named or _is_plausible(launch, other, other in before, reaches, level)):
        return None
    position = -before.index(other) if other in before else 0
    return _Claim(
        named,
        launch.plans_as(other),
        reaches,
        other in before,
        position,
        launch.lies_beside(other),
        (launch.last or 0) > (other.last or 0),
        -round(level or 0, 2),
        other.time,
    )


def _came_first(other: LaunchFiles, launch: LaunchFiles, earlier_in_file: bool) -> bool:
    if other.started and launch.started and other.started > launch.started and not earlier_in_file:
        return False
    if not earlier_in_file and {each.path for each in other.accounts} & {each.path for each in launch.accounts}:
        return False
    ours, theirs = launch.start or 0, other.start or 0
    # Two that merely start late, at the same step, are two starts of a program that logs late.
    return theirs < ours or (bool(launch.resumed) and (earlier_in_file or (theirs == ours and bool(other.resumed))))


def _is_plausible(launch: LaunchFiles, other: LaunchFiles, same_file: bool, reaches: bool, level: float | None) -> bool:
    """For two launches of which neither names the other."""
    if paths.differ(launch.resumed_checkpoint or launch.output_dir, other.output_dir):
        return False
    if same_file:
        return reaches or bool(launch.resumed)
    ours, theirs = launch.outline.keys, other.outline.keys
    if ours and theirs and 2 * len(ours & theirs) < min(len(ours), len(theirs)):
        return False
    if launch.shares_folder_with(other):
        return reaches or bool(launch.resumed)
    same_plan, same_folder = launch.plans_as(other), launch.lies_beside(other)
    if not reaches or not (same_folder or launch.first.source.format == other.first.source.format):
        return False
    too_few_to_refute = bool(launch.resumed) and len(launch.outline.opening) < continuity.COMPARED
    if same_plan and same_folder and (level is None or too_few_to_refute):
        return True
    return level is not None and level <= (
        continuity.SAME_LEVEL if same_plan or same_folder else continuity.CLOSE_LEVEL
    )
