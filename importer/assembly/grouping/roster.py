"""The groups as they form."""

import math
from collections import defaultdict
from collections.abc import Iterable

from importer.assembly import paths
from importer.assembly.comparison import agreement
from importer.assembly.grouping.places import Places
from importer.assembly.groups import Group, History, LaunchFiles


class Roster:
    """Each history and each launch starts as a group of its own."""

    def __init__(self, histories: list[History], launches: list[LaunchFiles], places: Places) -> None:
        self.launches = launches
        self.with_history = [Group(history, output_folder=history.main.folder) for history in histories]
        self._places = places
        self._groups = {launch: Group(launches=[launch]) for launch in launches}
        self._in_folder: defaultdict[str, list[Group]] = defaultdict(list)
        self._in_file: defaultdict[str, list[tuple[int, LaunchFiles]]] = defaultdict(list)
        for group in self.with_history:
            for folder in {account.folder for account in group.accounts if account.folder}:
                self._in_folder[folder].append(group)
        for launch, group in self._groups.items():
            group.output_folder = self.output_folder(launch)
            for account in launch.accounts:
                self._in_file[account.path].append((account.index, launch))

    @property
    def groups(self) -> list[Group]:
        return list(dict.fromkeys((*self.with_history, *self._groups.values())))

    def group_of(self, launch: LaunchFiles) -> Group:
        return self._groups[launch]

    def output_folder(self, launch: LaunchFiles) -> str | None:
        """Where in the archive a launch wrote its checkpoints."""
        named = self._places.find(launch.output_dir, launch.first.path)
        return named or launch.folder

    def loaded_folder(self, launch: LaunchFiles) -> str | None:
        return self._places.find(launch.resumed_checkpoint, launch.first.path)

    def histories_in(self, folder: str | None) -> list[Group]:
        return self._in_folder.get(folder or "", [])

    def in_same_file(self, launch: LaunchFiles) -> tuple[list[LaunchFiles], list[LaunchFiles]]:
        """The launches before it in its files and those after it, each with the nearest first."""
        others = [
            (index - account.index, other)
            for account in launch.accounts
            for index, other in self._in_file[account.path]
        ]
        others.sort(key=lambda each: abs(each[0]))
        return _once(other for gap, other in others if gap < 0), _once(other for gap, other in others if gap > 0)

    def join(self, launch: LaunchFiles, other: Group, reason: str) -> bool:
        """Put a launch's group and another together, unless they cannot be one training."""
        own = self._groups[launch]
        if own is other:
            return True
        if not may_be_one(own, other):
            return False
        kept, merged = (own, other) if own.history else (other, own)
        kept.launches += merged.launches
        kept.output_folder = kept.output_folder or merged.output_folder
        kept.forked_from = kept.forked_from or merged.forked_from
        self._groups |= dict.fromkeys(merged.launches, kept)
        launch.explain(reason)
        return True


def may_be_one(ours: Group, theirs: Group) -> bool:
    if (ours.history and theirs.history) or (ours.fresh_start and theirs.fresh_start):
        return False
    history, start = ours.history or theirs.history, ours.fresh_start or theirs.fresh_start
    if not (history and start) or (ours.history and ours.fresh_start) or (theirs.history and theirs.fresh_start):
        return True
    return _may_have_begun(start, history, [*ours.launches, *theirs.launches])


def _may_have_begun(start: LaunchFiles, history: History, launches: list[LaunchFiles]) -> bool:
    """Its values are the history's, unless a resume went back behind the first of them."""
    replayed_from = min((each.start or 0 for each in launches if each.stepped and each.resumed), default=math.inf)
    found = [agreement(account, history.main) for account in start.accounts]
    return any(each.opening for each in found) or not any(
        each.contradicts and (each.parts_at or 0) < replayed_from for each in found
    )


def writes_elsewhere(launch: LaunchFiles, group: Group) -> bool:
    return paths.differ(launch.output_dir, group.output_dir)


def _once(launches: Iterable[LaunchFiles]) -> list[LaunchFiles]:
    return list(dict.fromkeys(launches))
