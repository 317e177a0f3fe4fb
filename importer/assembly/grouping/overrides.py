"""The user's corrections to grouping."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from importer.archive.globs import matcher
from importer.assembly import paths
from importer.assembly.grouping.histories import roll_back
from importer.assembly.groups import Group
from importer.model import Source


@dataclass(frozen=True, slots=True)
class Overrides:
    join: tuple[tuple[str, ...], ...] = ()  # The trainings that have a file matching any glob of a set are one.
    split: tuple[str, ...] = ()  # Each file or folder that matches is grouped with nothing outside it.

    def partitions(self, sources: Iterable[Source]) -> list[list[Source]]:
        matches = matcher(self.split, or_below=False)
        partitions: defaultdict[str | None, list[Source]] = defaultdict(list)
        for source in sources:
            places = (source.file.path, *paths.ancestors(source.file.path)) if self.split else ()
            partitions[next(filter(matches, places), None)].append(source)
        return list(partitions.values())

    def joined(self, groups: list[Group]) -> list[Group]:
        for globs in self.join:
            matches = matcher(globs)
            chosen = [group for group in groups if any(matches(account.path) for account in group.accounts)]
            chosen.sort(key=lambda group: (group.last, group.main.modified), reverse=True)
            for other in chosen[1:]:
                _absorb(chosen[0], other)
            groups = [group for group in groups if group not in chosen[1:]]
        return groups


def _absorb(group: Group, other: Group) -> None:
    other.main.reason = "the config joins it"
    group.launches += other.launches
    group.output_folder = group.output_folder or other.output_folder
    group.forked_from = None
    if group.history and other.history:
        latest = group.history.main
        other.history.earlier += [*group.history.earlier, *group.history.stale]
        roll_back(other.history, latest)
    group.history = other.history or group.history
    if group.history:
        group.history.forked_from = group.history.fork_step = None
