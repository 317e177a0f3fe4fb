"""A walk over folders, a level at a time, with one `stat` for each file that matters and none for the rest."""

import hashlib
import os
import stat
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from posixpath import dirname, join

from importer.archive import names
from importer.archive.listing import Listing, summarise, unreadable
from importer.archive.names import Kind
from importer.archive.pace import overlapping
from importer.archive.rules import Rules
from importer.archive.trees import Entry, Status, Tree, disk_status
from importer.model import CheckpointFolder, Fate, File, Omission


@dataclass(slots=True)
class _Contents:
    """One folder's entries, by what to do with them."""

    folders: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    candidates: list[str] = field(default_factory=list)
    weighed: list[str] = field(default_factory=list)  # Never opened, but part of a checkpoint's size.
    unopened: int = 0
    omissions: list[Omission] = field(default_factory=list)


class Walk:
    """Gathers a listing from any number of roots. Each file is listed once, however many ways lead to it."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._visited: set[str] = set()
        self._statuses: dict[str, Status] = {}
        self._candidates: set[str] = set()
        self._linked_files: dict[str, str] = {}  # The real path of each candidate that is behind a link.
        self._unopened: Counter[str] = Counter()
        self.omissions: list[Omission] = []

    def add_file(self, status: Status) -> None:
        self._statuses[status.file.path] = status
        self._candidates.add(status.file.path)

    def add_folders(self, tree: Tree, roots: Sequence[str]) -> None:
        """Links wait until the real folders are done, so that what has both is found under its real name."""
        level, links = {root: root for root in roots if root not in self._visited}, dict[str, str]()
        while level:
            self._visited.update(level)
            level = self._visit(tree, level, links)
            if not level:
                level = self._follow(links)
                links.clear()

    def _visit(self, tree: Tree, level: dict[str, str], links: dict[str, str]) -> dict[str, str]:
        """List some folders, each given with the root that it lies under, and return the next level."""
        below: dict[str, str] = {}
        candidates: list[str] = []
        weighed: list[str] = []
        scans = overlapping(lambda folder: self._scan(tree, folder, named=level[folder] == folder), list(level))
        for root, contents in zip(level.values(), scans, strict=True):
            below.update((folder, root) for folder in contents.folders if folder not in self._visited)
            links.update(dict.fromkeys(contents.links, root))
            candidates += contents.candidates
            weighed += contents.weighed
            self._unopened[root] += contents.unopened
            self.omissions += contents.omissions
        self._measure(tree, [path for path in candidates + weighed if path not in self._statuses])
        self._candidates.update(path for path in candidates if path in self._statuses)
        return below

    def _scan(self, tree: Tree, folder: str, named: bool) -> _Contents:
        contents = _Contents()
        in_checkpoint = names.checkpoint_around(folder) is not None
        prefix = join(folder, "")
        try:
            for name, entry in tree.entries(folder):
                marker = None if named else names.CLUTTER_MARKERS.get(name)
                if marker and (clutter := self._rules.check_clutter(folder, marker)):
                    return _Contents(omissions=[clutter])
                self._sort(contents, prefix + name, names.kind_of(name), entry, in_checkpoint)
        except OSError as error:
            return _Contents(omissions=[unreadable(folder, error)])
        return contents

    def _sort(self, contents: _Contents, path: str, kind: Kind, entry: Entry, in_checkpoint: bool) -> None:
        omission = None
        if entry is Entry.FOLDER:
            if not (omission := self._rules.check_folder(path)):
                contents.folders.append(path)
        elif kind is Kind.DATA or kind is Kind.CODE:
            contents.unopened += 1
            if in_checkpoint:
                contents.weighed.append(path)
        elif not (omission := self._rules.check_file(path, kind)):
            (contents.links if entry is Entry.LINK else contents.candidates).append(path)
        if omission:
            contents.omissions.append(omission)

    def _measure(self, tree: Tree, paths: list[str]) -> None:
        def measure(path: str) -> Status | Omission:
            try:
                return tree.status(path)
            except OSError as error:
                return unreadable(path, error)

        for status in overlapping(measure, paths):
            if isinstance(status, Omission):
                self.omissions.append(status)
            else:
                self._statuses[status.file.path] = status

    def _follow(self, links: dict[str, str]) -> dict[str, str]:
        """Take in the files behind links, and return the folders behind them that are still to be visited."""
        level: dict[str, str] = {}
        paths = sorted(links)
        for link, found in zip(paths, overlapping(_resolve, paths), strict=True):
            if isinstance(found, Omission):
                self.omissions.append(found)
                continue
            target, about = found
            if stat.S_ISREG(about.st_mode):
                self._statuses[link] = disk_status(link, about)
                self._linked_files[link] = target
            elif stat.S_ISDIR(about.st_mode) and (folder := self._enter(link, target)):
                level[folder] = links[link]
        return level

    def _enter(self, link: str, target: str) -> str | None:
        """The path under which to visit a linked folder, if at all."""
        if target in self._visited or link.startswith(join(target, "")):
            return None
        if omission := self._rules.check_folder(link) or self._rules.check_folder(target):
            self.omissions.append(Omission(link, omission.fate, omission.reason))
            return None
        self._visited.add(target)
        if names.checkpoint_around(link):  # It belongs to its output folder, whichever disk holds it.
            return link
        self._rules.links[target] = link
        return target

    def listing(self, roots: Iterable[str]) -> Listing:
        first_links = {target: link for link, target in reversed(self._linked_files.items())}
        paths = self._candidates.union(link for target, link in first_links.items() if target not in self._candidates)
        statuses = [self._statuses[path] for path in sorted(paths)]
        folders = _checkpoint_folders(status.file for status in self._statuses.values())
        omissions = {omission for omission in self.omissions if omission.path not in paths}
        return Listing(
            roots=tuple(roots),
            files=tuple(status.file for status in statuses),
            folders=folders,
            omissions=(*summarise(omissions), *self._unopened_lines()),
            digest=_digest(statuses, folders, omissions),
            revisions=tuple(status.revision for status in statuses),
            links=self._rules.links,
        )

    def _unopened_lines(self) -> Iterable[Omission]:
        for root, count in sorted(self._unopened.items()):
            if count:
                files = "1 file" if count == 1 else f"{count:,} files"
                yield Omission(root, Fate.SKIPPED, f"holds {files} of weights, data or code, which are never opened")


def _resolve(link: str) -> tuple[str, os.stat_result] | Omission:
    try:
        about = os.stat(link)
    except PermissionError as error:
        return unreadable(link, error)
    except OSError:
        return Omission(link, Fate.SKIPPED, "is a link that leads nowhere")
    return os.path.realpath(link), about


def _checkpoint_folders(files: Iterable[File]) -> tuple[CheckpointFolder, ...]:
    by_folder: defaultdict[str, list[File]] = defaultdict(list)
    for file in files:
        by_folder[dirname(file.path)].append(file)
    by_checkpoint: defaultdict[tuple[str, int], list[File]] = defaultdict(list)
    for folder, held in by_folder.items():
        if checkpoint := names.checkpoint_around(folder):
            by_checkpoint[checkpoint] += held
    return tuple(
        CheckpointFolder(
            path,
            step,
            size=sum(file.size for file in held),
            modified=max(file.modified for file in held),  # Not the folder's own, which a copy or a tar loses.
            names=frozenset(file.path[len(path) + 1 :] for file in held),
        )
        for (path, step), held in sorted(by_checkpoint.items())
    )


def _digest(statuses: list[Status], folders: Iterable[CheckpointFolder], omissions: Iterable[Omission]) -> str:
    facts = (
        [(file.path, file.size, file.modified, revision) for file, revision in statuses],
        [(folder.path, folder.size, folder.modified, len(folder.names)) for folder in folders],
        sorted(omission.path for omission in omissions if omission.fate is Fate.FAILED),
    )
    return hashlib.sha256(ascii(facts).encode()).hexdigest()
