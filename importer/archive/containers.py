"""The members of a tar or zip, one after another in a single pass. Nothing is extracted."""

import io
import posixpath
import struct
import tarfile
import time
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import IO, BinaryIO, Self, cast

from importer.archive.streams import DAMAGE, Allowance, damaged, decompressed, is_cut_short, metered
from importer.errors import SourceError
from importer.model import File

MAX_MEMBERS = 2_000_000
MAX_INNER_ZIP_BYTES = 256 << 20  # A zip's index is at its end, so one inside another container is held in memory.

_ZIP_UNIX_TIME = 0x5455


@dataclass(frozen=True, slots=True)
class Member:
    file: File
    open: Callable[[], BinaryIO]  # Gives its decompressed content, until the next member is asked for.
    same_as: str | None = None  # For a hard link, the earlier member that has the content.


def members(container: File, stream: BinaryIO, allowance: Allowance) -> Iterator[Member]:
    """Each regular file of a container, given the container's decompressed content."""
    is_zip = cast(io.BufferedReader, stream).peek(4)[:4] in (b"PK\x03\x04", b"PK\x05\x06")
    try:
        for number, member in zip(count(), (_zip if is_zip else _tar)(container, stream, allowance)):
            if number == MAX_MEMBERS:
                raise SourceError(f"has over {MAX_MEMBERS:,} members, the limit; unpack or exclude it")
            yield member
    except (*DAMAGE, UnicodeError, struct.error) as error:
        raise damaged(error) from None
    if is_cut_short(stream):
        raise damaged(EOFError("its end is missing"))


def _inside(container: File, name: str) -> str:
    return container.path + posixpath.normpath("/" + name.lstrip("/"))


class _Header(tarfile.TarInfo):
    """`tarfile` takes a spoiled or missing header for the end, which would lose the later members in silence."""

    @classmethod
    def fromtarfile(cls, tar: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(tar)
        except tarfile.HeaderError as error:
            if str(error) == "end of file header":
                raise
            raise tarfile.ReadError(str(error)) from None


def _tar(container: File, stream: BinaryIO, allowance: Allowance) -> Iterator[Member]:
    def open_member(info: tarfile.TarInfo) -> BinaryIO:
        return decompressed(metered(cast(IO[bytes], tar.extractfile(info)), allowance), allowance)

    sizes: dict[str, int] = {}
    # Where it can seek, the weights between the members that matter are never read.
    with tarfile.open(fileobj=stream, mode="r:" if stream.seekable() else "r|", tarinfo=_Header) as tar:
        while info := tar.next():
            tar.members.clear()  # type: ignore[attr-defined]  # It would keep every header.
            path = _inside(container, info.name)
            original = _inside(container, info.linkname) if info.islnk() else None
            if info.isreg() or original in sizes:
                sizes[path] = sizes[original] if original else info.size
                file = File(path, sizes[path], int(info.mtime * 1000), info.uname or container.owner)
                yield Member(file, partial(open_member, info), original)
    while not stream.seekable() and stream.read(1 << 20):  # A compressed file's checksum lies at its very end.
        pass


def _zip(container: File, stream: BinaryIO, allowance: Allowance) -> Iterator[Member]:
    def open_member(info: zipfile.ZipInfo) -> BinaryIO:
        try:
            return decompressed(metered(archive.open(info), allowance), allowance)
        except RuntimeError:
            raise SourceError("is encrypted, or packed by a rare method; unpack its zip and name that folder") from None
        except DAMAGE as error:
            raise damaged(error) from None

    if not stream.seekable():
        stream = io.BytesIO(content := stream.read(MAX_INNER_ZIP_BYTES + 1))
        if len(content) > MAX_INNER_ZIP_BYTES:
            raise SourceError(f"is a packed zip of over {MAX_INNER_ZIP_BYTES >> 20} MiB, the limit; unpack it first")
    with zipfile.ZipFile(stream) as archive:
        for info in archive.infolist():
            name = info.filename.replace("\\", "/")
            if not name.endswith("/"):
                file = File(_inside(container, name), info.file_size, _zip_time(info), container.owner)
                yield Member(file, partial(open_member, info))


def _zip_time(info: zipfile.ZipInfo) -> int:
    """The exact time where the packer kept one, else the zip's own, which is local and good to two seconds."""
    extra = info.extra
    while len(extra) >= 9:
        field, size, flags, seconds = struct.unpack_from("<HHBI", extra)
        if field == _ZIP_UNIX_TIME and flags & 1:
            return int(seconds) * 1000
        extra = extra[4 + size :]
    return int(time.mktime((*info.date_time, 0, 0, -1))) * 1000
