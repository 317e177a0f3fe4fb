"""A container read as the folder that it would unpack to."""

from collections.abc import Iterator
from posixpath import basename, dirname
from typing import BinaryIO

from importer.archive import names
from importer.archive.containers import Member, members
from importer.archive.listing import Listing, Scope
from importer.archive.names import Kind
from importer.archive.rules import Rules
from importer.archive.streams import Allowance, TooLargeError, check_sound
from importer.archive.trees import Index, Status
from importer.archive.walk import Walk
from importer.errors import SourceError
from importer.model import Fate, File, Omission

MAX_NESTING = 4


def is_container(path: str) -> bool:
    return names.kind_of(basename(path)) is Kind.CONTAINER


class Unpacking:
    """One pass over a container: iterate over the members worth reading, then ask for the listing.

    Members come in any order, so only the listing knows which of them lay in a folder that a marker prunes.
    """

    def __init__(self, container: File, stream: BinaryIO, allowance: Allowance, scope: Scope) -> None:
        self._top = Member(container, lambda: stream)
        self._allowance = allowance
        self._rules = Rules(scope)
        self._index = Index()
        self._walk = Walk(self._rules)
        self._open_folders = {container.path: True}

    def __iter__(self) -> Iterator[Member]:
        return self._unpack(self._top, depth=1)

    def _unpack(self, container: Member, depth: int) -> Iterator[Member]:
        try:
            if depth > MAX_NESTING:
                raise SourceError(f"lies within {MAX_NESTING} other archives, the limit; unpack the outer ones")
            for member in members(container.file, container.open(), self._allowance):
                kind = self._kind_to_read(member.file.path)
                if kind is Kind.CONTAINER and not member.same_as:
                    yield from self._unpack(member, depth + 1)
                    continue
                self._index.add(Status(member.file))
                if kind:
                    yield member
        except SourceError as error:
            if isinstance(error, TooLargeError) and depth > 1:
                raise
            self._walk.omissions.append(Omission(container.file.path, Fate.FAILED, str(error)))

    def _kind_to_read(self, path: str) -> Kind | None:
        kind = names.kind_of(basename(path))
        if kind in (Kind.DATA, Kind.CODE) or self._rules.check_file(path, kind) or not self._is_open(dirname(path)):
            return None
        return kind

    def _is_open(self, folder: str) -> bool:
        unknown: list[str] = []
        while folder not in self._open_folders and folder.startswith(self._top.file.path):
            unknown.append(folder)
            folder = dirname(folder)
        is_open = self._open_folders.get(folder, True)
        for folder in reversed(unknown):
            is_open = self._open_folders[folder] = is_open and not self._rules.check_folder(folder)
        return is_open

    def listing(self) -> Listing:
        check_sound(self._top.open())
        root = self._top.file.path
        self._walk.add_folders(self._index, [root])
        return self._walk.listing([root])
