"""Sources -> groups, one for each training. Each step uses weaker evidence than the one before it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from importer.assembly import paths
from importer.assembly.accounts import accounts_of
from importer.assembly.console import join_streams
from importer.assembly.grouping.authorship import link_to_histories
from importer.assembly.grouping.belongings import Belongings, home_of
from importer.assembly.grouping.histories import histories_of
from importer.assembly.grouping.launches import launches_of
from importer.assembly.grouping.lineage import link_resumes
from importer.assembly.grouping.overrides import Overrides
from importer.assembly.grouping.places import Places
from importer.assembly.grouping.relatives import merge_relatives
from importer.assembly.grouping.roster import Roster
from importer.assembly.grouping.sequels import link_sequels
from importer.assembly.grouping.splits import join_splits
from importer.assembly.grouping.stepless import link_stepless
from importer.assembly.groups import Group
from importer.model import CheckpointFolder, Fate, Member, Omission, Source

__all__ = ["Grouping", "Overrides", "group"]

_NO_OVERRIDES = Overrides()
_NO_SETTINGS: Mapping[str, str] = {}
_EVALUATION = ("eval", "test", "predict")


@dataclass(frozen=True, slots=True)
class Grouping:
    groups: list[Group]
    omissions: list[Omission]  # The sources that are in no group.


def group(
    sources: Iterable[Source], folders: Sequence[CheckpointFolder] = (), overrides: Overrides = _NO_OVERRIDES
) -> Grouping:
    joined, absorbed = join_streams(join_splits(sorted(sources, key=lambda source: source.file.path)))
    companions = [source for source in joined if source.companion and not source.traces]
    tellers = [source for source in joined if source.traces or not source.companion]
    settings = {paths.parent(folder.path): _NO_SETTINGS for folder in folders}
    settings |= {home_of(source): source.companion.setup.params for source in companions if source.companion}
    formed = [each for part in overrides.partitions(_needed(tellers)) for each in _form(part, settings)]
    groups = sorted(filter(_is_training, overrides.joined(formed)), key=lambda each: (each.main.path, each.main.index))
    belongings = Belongings(groups)
    belongings.give_folders(folders)
    omissions = belongings.give_companions(companions)
    return Grouping(groups, omissions + _account_for_the_rest(groups, tellers, absorbed))


def _needed(sources: list[Source]) -> list[Source]:
    """A stand-in gives way to the history in its folder, and one of a single step to another with a curve."""
    folders = {source.folder for source in sources if source.stands_in}
    fullness = {source: _fullness(source) for source in sources if source.folder in folders}
    fullest: dict[str | None, tuple[bool, bool]] = {}
    for source, own in fullness.items():
        fullest[source.folder] = max(own, fullest.get(source.folder, own))
    return [source for source in sources if not source.stands_in or fullness[source] == fullest[source.folder]]


def _fullness(source: Source) -> tuple[bool, bool]:
    """Whether it is a history, and whether it holds a curve."""
    logging = [trace for trace in source.traces if trace.series]
    return bool(logging) and not source.stands_in, any(trace.first_step != trace.last_step for trace in logging)


def _form(sources: list[Source], settings: Mapping[str, Mapping[str, str]]) -> list[Group]:
    """`settings` has an entry for each folder that holds checkpoints or settings."""
    accounts = [account for source in sources for account in accounts_of(source)]
    histories = merge_relatives(histories_of(account for account in accounts if account.trace.cumulative))
    launches = launches_of([account for account in accounts if not account.trace.cumulative])
    for launch in launches:
        launch.settings = settings.get(launch.folder or "", _NO_SETTINGS)
    folders = [*settings, *(account.folder for account in accounts if account.folder)]
    roster = Roster(histories, launches, Places(folders if launches else ()))
    link_to_histories(roster)
    link_resumes(roster)
    link_sequels(roster)
    link_stepless(roster)
    return roster.groups


def _is_training(candidate: Group) -> bool:
    if not any(account.trace.began_training for account in candidate.accounts):
        return False
    if candidate.history or len(candidate.launches) > 1:
        return True
    outline = candidate.main.outline
    keys = outline.keys - {"epoch"}
    return not (keys and outline.start == outline.last == 0 and all(key.startswith(_EVALUATION) for key in keys))


def _account_for_the_rest(
    groups: list[Group], sources: list[Source], absorbed: Mapping[str, Sequence[Source]]
) -> list[Omission]:
    used = set()
    for each in groups:
        for path in dict.fromkeys(account.path for account in each.accounts):
            used.add(path)
            reason = f"the other stream of {paths.name(path)}"
            each.others += [Member(other.file, other.format, reason, other.notes) for other in absorbed.get(path, ())]
    unused = [source for source in sources if source.file.path not in used]
    unused += [other for source in unused for other in absorbed.get(source.file.path, ())]
    return [Omission(source.file.path, Fate.SKIPPED, _why_unused(source)) for source in unused]


def _why_unused(source: Source) -> str:
    if source.stands_in:
        return "adds nothing to the history beside it"
    if failure := next((trace.failure for trace in source.traces if trace.failure), None):
        return f"failed ({failure.cause}) before any sign of training, and belongs to no training that was found"
    return "shows no training"
