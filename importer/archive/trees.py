"""Folders to walk. A disk, an object store and a container look alike from here, so one set of rules serves all."""

import os
from collections import defaultdict
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache
from typing import NamedTuple, Protocol

from importer.model import File


class Entry(Enum):
    FILE = auto()
    FOLDER = auto()
    LINK = auto()


class Status(NamedTuple):
    file: File
    revision: object = None  # Changes with what `file` does not show, such as its permissions.


class Tree(Protocol):
    def entries(self, folder: str) -> Iterator[tuple[str, Entry]]:
        """Each name in a folder, without a `stat`."""

    def status(self, path: str) -> Status: ...


class Disk:
    def entries(self, folder: str) -> Iterator[tuple[str, Entry]]:
        with os.scandir(folder) as scan:
            for entry in scan:
                if entry.is_symlink():
                    yield entry.name, Entry.LINK
                elif entry.is_file():  # Not a pipe or a device, where a read may never end.
                    yield entry.name, Entry.FILE
                elif entry.is_dir():
                    yield entry.name, Entry.FOLDER

    def status(self, path: str) -> Status:
        return disk_status(path, os.stat(path))


def disk_status(path: str, stat: os.stat_result) -> Status:
    return Status(File(path, stat.st_size, stat.st_mtime_ns // 1_000_000, _user_name(stat.st_uid)), stat.st_ctime_ns)


@cache
def _user_name(uid: int) -> str | None:
    import pwd

    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:  # They have left, or the disk comes from another machine.
        return None


class Index:
    """The tree that a flat list of files implies."""

    def __init__(self) -> None:
        self._folders: defaultdict[str, dict[str, Entry]] = defaultdict(dict)
        self._files: dict[str, Status] = {}

    def add(self, status: Status) -> None:
        self._files[status.file.path] = status
        path, entry = status.file.path, Entry.FILE
        while "/" in path:
            path, _, name = path.rpartition("/")
            known = path in self._folders
            self._folders[path][name] = entry
            if known:
                return
            entry = Entry.FOLDER

    def entries(self, folder: str) -> Iterator[tuple[str, Entry]]:
        return iter(self._folders.get(folder, {}).items())

    def status(self, path: str) -> Status:
        return self._files[path]
