"""One path of an archive, wherever it lies: on a disk, in an object store, or inside containers."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from importer.archive import remote
from importer.archive.containers import members
from importer.archive.streams import Allowance, decompressed, open_stored
from importer.archive.unpacking import is_container
from importer.model import File


def exists(path: str) -> bool:
    """Whether a file or folder is still there. Inside a container, it is enough that the container is."""
    stored = _stored_part(path)
    return remote.exists(stored) if remote.is_url(stored) else os.path.exists(stored)


@contextmanager
def open_file(file: File | str) -> Iterator[BinaryIO]:
    """The decompressed content of one file. To read many members of a tar, use `Unpacking`."""
    path = file if isinstance(file, str) else file.path
    stored = _stored_part(path)
    with open_stored(stored) as stream:
        size = stream.seek(0, os.SEEK_END)
        stream.seek(0)
        allowance = Allowance(size)
        with _descend(File(stored, size, 0), decompressed(stream, allowance), path, allowance) as content:
            yield content


@contextmanager
def _descend(file: File, stream: BinaryIO, path: str, allowance: Allowance) -> Iterator[BinaryIO]:
    if file.path == path:
        yield stream
        return
    for member in members(file, stream, allowance):
        if not member.same_as and f"{path}/".startswith(f"{member.file.path}/"):
            with _descend(member.file, member.open(), path, allowance) as content:
                yield content
            return
    raise FileNotFoundError(path)


def _stored_part(path: str) -> str:
    """The outermost container above a path, or else the path itself."""
    is_file = remote.is_file if remote.is_url(path) else os.path.isfile
    above = (path[: slash.start()] for slash in re.finditer("/", path))
    return next((folder for folder in above if is_container(folder) and is_file(folder)), path)
