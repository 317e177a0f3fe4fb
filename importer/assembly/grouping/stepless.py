"""Launches that completed no step, and so have no value to show where they belong."""

from collections import defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher

from importer.assembly import paths
from importer.assembly.grouping.candidates import Neighbourhood
from importer.assembly.grouping.roster import Roster, writes_elsewhere
from importer.assembly.groups import Group, LaunchFiles

_SIMILAR = 0.7


def link_stepless(roster: Roster) -> None:
    stepless = [launch for launch in roster.launches if not launch.stepped]
    nearby = Neighbourhood((home, launch.time, launch) for launch in roster.launches for home in launch.homes)
    by_name: defaultdict[str, list[LaunchFiles]] = defaultdict(list)
    for launch in roster.launches:
        for name in paths.parts_of(launch.output_dir or "")[-1:]:
            by_name[name].append(launch)
    for launch in sorted(stepless, key=lambda each: (each.first.path, each.first.index)):
        parts = paths.parts_of(launch.output_dir or launch.resumed_checkpoint or "")
        for group, reason in _hosts(roster, launch, by_name[parts[-1]] if parts else [], nearby):
            own = roster.group_of(launch)
            if _has_steps(own):
                break
            if not writes_elsewhere(launch, group) and group is not own:
                roster.join(launch, group, f"a launch that completed no step, and {reason}")


def _has_steps(group: Group) -> bool:
    return group.history is not None or any(launch.stepped for launch in group.launches)


def _hosts(
    roster: Roster, launch: LaunchFiles, namesakes: list[LaunchFiles], nearby: Neighbourhood[LaunchFiles]
) -> Iterator[tuple[Group, str]]:
    """The groups that it may belong to, the likeliest first."""
    written = launch.output_dir or launch.resumed_checkpoint
    in_log = _neighbours_in_log(roster, launch)
    for other in in_log:
        if paths.alike(written, other.output_dir):
            yield roster.group_of(other), "names its output folder"
    folder = roster.output_folder(launch) or roster.loaded_folder(launch)
    for group in sorted(roster.histories_in(folder), key=lambda each: abs(each.main.modified - launch.time)):
        yield group, "names its output folder"
    for other in sorted(namesakes[-50:], key=lambda each: abs(each.time - launch.time)):
        if paths.alike(written, other.output_dir) and _near(launch, other, written or ""):
            yield roster.group_of(other), "names its output folder"
    for other in in_log:
        yield roster.group_of(other), "is next to it in the log"
    beside = [other for other in nearby.inside(launch.first.home, launch.time) if _resembles(launch, other)]
    for other in sorted(beside, key=lambda each: (each.start is None, abs(each.time - launch.time))):
        yield roster.group_of(other), "lies beside its log"
    if len(lone := roster.histories_in(launch.first.home)) == 1:
        yield lone[0], "lies in its output folder"


def _neighbours_in_log(roster: Roster, launch: LaunchFiles) -> list[LaunchFiles]:
    """A failed start is a try at what comes next, unless what came before is still to be finished."""
    before, after = roster.in_same_file(launch)
    previous = next((other for other in before if other.stepped), None)
    following = next((other for other in after if other.stepped), None)
    looks_ahead = (
        following is not None and not launch.resumed and (previous is None or previous.finished or following.fresh)
    )
    stepped = [following, previous] if looks_ahead else [previous, following]
    if previous and previous.finished and not following and launch.first.trace.began_training and not launch.resumed:
        # A new training has begun, and has yet to complete a step.
        return before[: before.index(previous)]
    return [other for other in stepped if other] or before[:1]


def _near(launch: LaunchFiles, other: LaunchFiles, written: str) -> bool:
    """A relative path means the same folder only for logs that lie together."""
    return written.startswith("/") or launch.first.home == other.first.home


def _resembles(launch: LaunchFiles, other: LaunchFiles) -> bool:
    if other is launch or {each.path for each in launch.accounts} & {each.path for each in other.accounts}:
        return False
    trace, source = launch.first.trace, launch.first.source
    if (trace.began_training and source.format != other.first.source.format) or launch.output_dir:
        return False
    if launch.first.folder or launch.resumed:
        return True
    if other.start is None:
        return not trace.began_training
    if launch.planned_steps and other.planned_steps:
        return launch.planned_steps == other.planned_steps and (not other.finished or launch.time <= other.time)
    names = paths.name(launch.first.path), paths.name(other.first.path)
    return SequenceMatcher(None, *names).ratio() >= _SIMILAR
