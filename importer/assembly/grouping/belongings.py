"""Giving each training the settings files and checkpoint folders that lie beside it."""

import re
from collections import defaultdict
from collections.abc import Iterable

from importer.assembly import paths
from importer.assembly.groups import Group
from importer.model import CheckpointFolder, Fate, Omission, Source

_WORD = re.compile(r"[^\W_]+")


def home_of(companion: Source) -> str:
    folder = companion.folder or paths.parent(companion.file.path)
    return paths.parent(folder) if paths.checkpoint_step(folder) is not None else folder


class Belongings:
    def __init__(self, groups: list[Group]) -> None:
        self._by_state_folder: defaultdict[str, list[Group]] = defaultdict(list)
        self._by_home: defaultdict[str, list[Group]] = defaultdict(list)
        for group in groups:
            states = group.history.accounts if group.history else []
            for folder in {paths.parent(state.path) for state in states if state.folder}:
                self._by_state_folder[folder].append(group)
            # The folder that a job was started from holds the settings of many, so it counts only for want of another.
            homes = {account.folder for account in group.accounts} | {group.output_folder}
            for home in (homes - {None}) or {account.home for account in group.accounts}:
                self._by_home[home or ""].append(group)

    def give_folders(self, folders: Iterable[CheckpointFolder]) -> None:
        for folder in folders:
            owners = self._by_state_folder.get(folder.path) or [
                group for group in self._by_home.get(paths.parent(folder.path), ()) if group.last >= folder.step
            ]
            if owners:
                max(owners, key=lambda group: group.main.modified).folders.append(folder)

    def give_companions(self, companions: Iterable[Source]) -> list[Omission]:
        """Hand them out, and return those that no training can be shown to own."""
        strays = []
        owned: dict[Group, None] = {}
        for companion in companions:
            if isinstance(owner := self._owner(companion), Group):
                owner.companions.append(companion)
                owned[owner] = None
            else:
                strays.append(Omission(companion.file.path, Fate.SKIPPED, owner))
        for group in owned:
            _put_latest_last(group)
        return strays

    def _owner(self, companion: Source) -> Group | str:
        folder = paths.parent(companion.file.path)
        if len(beside_state := self._by_state_folder.get(folder, [])) == 1:
            return beside_state[0]
        groups = self._by_home.get(home_of(companion), [])
        if len(groups) == 1:
            return groups[0]
        if not groups:
            return "holds settings or results, but no training lies beside it"
        if namesake := _namesake(companion, groups):
            return namesake
        if all(group.output_folder for group in groups) and paths.checkpoint_step(folder) is None:
            # Each training that used the folder overwrote the file.
            return max(groups, key=lambda group: max(each.outline.ended or each.modified for each in group.accounts))
        return f"holds settings or results, but of which of the {len(groups)} trainings beside it is not known"


def _namesake(companion: Source, groups: list[Group]) -> Group | None:
    """`args_base.yaml` goes with `summary_base.csv`."""
    words = _words(companion.file.path)
    shared = [len(words & _words(group.main.path)) for group in groups]
    return groups[shared.index(max(shared))] if max(shared) and shared.count(max(shared)) == 1 else None


def _words(path: str) -> set[str]:
    return set(_WORD.findall(paths.name(path).rpartition(".")[0].lower()))


def _put_latest_last(group: Group) -> None:
    latest = paths.parent(group.main.path)
    stale = {paths.parent(state.path) for state in group.history.stale} if group.history else set()

    def recency(companion: Source) -> tuple[bool, bool, int, str]:
        folder = paths.parent(companion.file.path)
        return folder == latest, folder not in stale, paths.checkpoint_step(folder) or 0, companion.file.path

    group.companions.sort(key=recency)
