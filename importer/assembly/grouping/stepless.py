"""Launches that completed no step, and so have no value to show where they belong."""

from collections import defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher

from importer.assembly import paths
from importer.assembly.grouping.candidates import Neighbourhood
from importer.assembly.grouping.roster import Roster, writes_elsewhere
from importer.assembly.groups import Attempt, Group

_SIMILAR = 0.7


def link_stepless(roster: Roster) -> None:
    stepless = [attempt for attempt in roster.attempts if attempt.start is None]
    nearby = Neighbourhood((home, attempt.time, attempt) for attempt in roster.attempts for home in attempt.homes)
    by_name: defaultdict[str, list[Attempt]] = defaultdict(list)
    for attempt in roster.attempts:
        for name in paths.parts_of(attempt.output_dir or "")[-1:]:
            by_name[name].append(attempt)
    for attempt in sorted(stepless, key=lambda each: (each.first.path, each.first.index)):
        parts = paths.parts_of(attempt.output_dir or attempt.resumed_checkpoint or "")
        for group, reason in _hosts(roster, attempt, by_name[parts[-1]] if parts else [], nearby):
            own = roster.group_of(attempt)
            if _has_steps(own):
                break
            if not writes_elsewhere(attempt, group) and group is not own:
                roster.join(attempt, group, f"a launch that completed no step, and {reason}")


def _has_steps(group: Group) -> bool:
    return group.history is not None or any(attempt.start is not None for attempt in group.attempts)


def _hosts(
    roster: Roster, attempt: Attempt, namesakes: list[Attempt], nearby: Neighbourhood[Attempt]
) -> Iterator[tuple[Group, str]]:
    """The groups that it may belong to, the likeliest first."""
    written = attempt.output_dir or attempt.resumed_checkpoint
    in_log = _neighbours_in_log(roster, attempt)
    for other in in_log:
        if paths.alike(written, other.output_dir):
            yield roster.group_of(other), "names its output folder"
    folder = roster.output_folder(attempt) or roster.loaded_folder(attempt)
    for group in sorted(roster.histories_in(folder), key=lambda each: abs(each.main.modified - attempt.time)):
        yield group, "names its output folder"
    for other in sorted(namesakes[-50:], key=lambda each: abs(each.time - attempt.time)):
        if paths.alike(written, other.output_dir) and _near(attempt, other, written or ""):
            yield roster.group_of(other), "names its output folder"
    for other in in_log:
        yield roster.group_of(other), "is next to it in the log"
    beside = [other for other in nearby.inside(attempt.first.home, attempt.time) if _resembles(attempt, other)]
    for other in sorted(beside, key=lambda each: (each.start is None, abs(each.time - attempt.time))):
        yield roster.group_of(other), "lies beside its log"
    if len(lone := roster.histories_in(attempt.first.home)) == 1:
        yield lone[0], "lies in its output folder"


def _neighbours_in_log(roster: Roster, attempt: Attempt) -> list[Attempt]:
    """A failed start is a try at what comes next, unless what came before is still to be finished."""
    before, after = roster.in_same_file(attempt)
    previous = next((other for other in before if other.start is not None), None)
    following = next((other for other in after if other.start is not None), None)
    looks_ahead = (
        following is not None and not attempt.resumed and (previous is None or previous.finished or following.fresh)
    )
    stepped = [following, previous] if looks_ahead else [previous, following]
    if previous and previous.finished and not following and attempt.first.trace.began_training and not attempt.resumed:
        # A new training has begun, and has yet to complete a step.
        return before[: before.index(previous)]
    return [other for other in stepped if other] or before[:1]


def _near(attempt: Attempt, other: Attempt, written: str) -> bool:
    """A relative path means the same folder only for logs that lie together."""
    return written.startswith("/") or attempt.first.home == other.first.home


def _resembles(attempt: Attempt, other: Attempt) -> bool:
    if other is attempt or {each.path for each in attempt.accounts} & {each.path for each in other.accounts}:
        return False
    trace, source = attempt.first.trace, attempt.first.source
    if (trace.began_training and source.format != other.first.source.format) or attempt.output_dir:
        return False
    if attempt.first.folder or attempt.resumed:
        return True
    if other.start is None:
        return not trace.began_training
    if attempt.planned_steps and other.planned_steps:
        return attempt.planned_steps == other.planned_steps and (not other.finished or attempt.time <= other.time)
    names = paths.name(attempt.first.path), paths.name(other.first.path)
    return SequenceMatcher(None, *names).ratio() >= _SIMILAR
