"""Logs that begin after a state's last step, and so share no value with it: the rest of them is gone."""

from importer.assembly.grouping import continuity
from importer.assembly.grouping.candidates import Neighbourhood
from importer.assembly.grouping.roster import Roster, writes_elsewhere
from importer.assembly.groups import Group, LaunchFiles
from importer.assembly.saving import first_save


def link_sequels(roster: Roster) -> None:
    unfinished = [group for group in roster.with_history if not LaunchFiles([group.main]).finished]
    nearby = Neighbourhood((group.main.home, group.main.modified, group) for group in unfinished)
    for launch in roster.launches if unfinished else ():
        own = roster.group_of(launch)
        if launch.stepped and not (own.history or own.fresh_start or own.forked_from):
            fitting = [each for each in nearby.around(launch.first.home, launch.time) if _carries_on(launch, each)]
            if len(hosts := [each for each in fitting if each.main.home == launch.first.home] or fitting) == 1:
                roster.join(launch, hosts[0], "carries on the steps of its state")


def _carries_on(launch: LaunchFiles, group: Group) -> bool:
    """Had it begun a whole saving interval later, there would be a later checkpoint."""
    state, start = LaunchFiles([group.main]), launch.start or 0
    reach = first_save(group.main.trace) + 2 * max(launch.outline.interval, state.outline.interval)
    if writes_elsewhere(launch, group) or not (state.last or 0) < start <= (state.last or 0) + reach:
        return False
    lies_inside = launch.first.home == group.main.home
    if not (launch.plans_as(state) or (lies_inside and launch.planned_steps is None)):
        return False
    level = continuity.gap_in_level(state, launch)
    return lies_inside if level is None else level <= (continuity.SAME_LEVEL if lies_inside else continuity.CLOSE_LEVEL)
