"""Which launches wrote which history."""

from importer.assembly import paths
from importer.assembly.accounts import Account
from importer.assembly.comparison import Agreement, agreement
from importer.assembly.grouping.candidates import Neighbourhood, Openings
from importer.assembly.grouping.roster import Roster, writes_elsewhere
from importer.assembly.groups import Group, History, LaunchFiles
from importer.assembly.outlines import lead_key
from importer.assembly.saving import first_save


def link_to_histories(roster: Roster) -> None:
    stepped = [launch for launch in roster.launches if launch.stepped]
    if not (stepped and roster.with_history):
        return
    nearby = Neighbourhood((group.main.home, group.main.modified, group) for group in roster.with_history)
    scored = []
    for launch, group in _candidates(roster, stepped, nearby):
        assert group.history
        named = group in roster.histories_in(roster.output_folder(launch))
        if found := _values_repeated(launch, group.history, named):
            nearness = paths.nearness(launch.first.path, group.main.path)
            elsewhere = not named and (writes_elsewhere(launch, group) or _has_own_history(roster, launch))
            if not elsewhere or _moved_on(launch, group.history):
                rank = (named, found.opening, round(found.digits), nearness, launch.time, launch.first.index)
                scored.append((rank, launch, group))
    for _, launch, group in sorted(scored, key=lambda each: each[0], reverse=True):
        roster.join(launch, group, "repeats the values of its state")
    # Of several starts that name one folder, the last wrote what lies there now.
    for launch in sorted(stepped, key=lambda each: (each.last, each.time, each.first.index), reverse=True):
        if not roster.group_of(launch).history:
            _link_without_values(roster, launch, nearby)


def _candidates(
    roster: Roster, launches: list[LaunchFiles], nearby: Neighbourhood[Group]
) -> list[tuple[LaunchFiles, Group]]:
    owners: dict[Account, LaunchFiles] = {account: launch for launch in launches for account in launch.accounts}
    openings = Openings(owners)
    pairs: dict[tuple[LaunchFiles, Group], None] = {}
    for group in roster.with_history:
        series = group.main.trace.series
        if lead := lead_key(series):
            pairs |= {
                (owners[account], group): None for account in openings.within(series[lead].values, group.main.path)
            }
    matched = {launch for launch, _ in pairs}
    of_siblings = Neighbourhood((launch.first.home, launch.time, group) for launch, group in pairs)
    for launch in launches:
        groups = roster.histories_in(roster.output_folder(launch))
        if launch not in matched and launch.outline.keys:
            groups = groups + _around(launch, nearby) + of_siblings.inside(launch.first.home, launch.time)
        pairs |= {(launch, group): None for group in groups}
    return list(pairs)


def _around(launch: LaunchFiles, nearby: Neighbourhood[Group]) -> list[Group]:
    home, time = launch.first.home, launch.first.modified
    return nearby.around(home, time)


def _values_repeated(launch: LaunchFiles, history: History, named: bool) -> Agreement | None:
    found = max((agreement(each, history.main) for each in launch.accounts), key=lambda each: each.opening)
    neighbours = launch.first.home in (history.main.home, paths.parent(history.main.home))
    if not (found.opening and (named or found.convinces(neighbours=neighbours))):
        return None
    if found.complete or not launch.fresh:
        return found
    # A start that parts from the history before it can have saved is another training with the same seed.
    earliest = min([first_save(history.main.trace), *history.checkpoint_steps])
    return found if (found.parts_at or 0) > earliest else None


def _has_own_history(roster: Roster, launch: LaunchFiles) -> bool:
    return launch.output_dir is not None and bool(roster.histories_in(roster.output_folder(launch)))


def _moved_on(launch: LaunchFiles, history: History) -> bool:
    """Whether a launch that wrote to another folder can still be part of a history, which then went on elsewhere."""
    return (
        history.forked_from is None
        and not launch.finished
        and (launch.start or 0) < min(history.checkpoint_steps, default=0)
    )


def _link_without_values(roster: Roster, launch: LaunchFiles, nearby: Neighbourhood[Group]) -> None:
    """For a launch whose values were all lost in a buffer or abandoned, or lie past the last checkpoint."""
    named = roster.histories_in(roster.output_folder(launch))
    if launch.output_dir or launch.resumed:
        for group in sorted(named, key=lambda each: (_same_plan(launch, each), each.main.modified), reverse=True):
            if _could_have_written(launch, group) and roster.join(launch, group, "writes to its output folder"):
                return
    if launch.fresh and not launch.output_dir:
        fitting = [each for each in _around(launch, nearby) if _same_plan(launch, each)]
        if len(fitting) == 1 and _could_have_written(launch, fitting[0]):
            roster.join(launch, fitting[0], "lies near its state, and plans the same number of steps")


def _same_plan(launch: LaunchFiles, group: Group) -> bool:
    return launch.planned_steps is not None and launch.planned_steps == group.main.trace.setup.planned_steps


def _could_have_written(launch: LaunchFiles, group: Group) -> bool:
    assert group.history
    if not launch.fresh:
        return (launch.start or 0) <= group.last + max(launch.outline.interval, 1) or launch.resumed is True
    if any(agreement(account, group.main).shared for account in launch.accounts):
        return False
    earliest = min([first_save(group.main.trace), group.history.last, *group.history.checkpoint_steps])
    return (launch.last or 0) + launch.outline.interval >= earliest
