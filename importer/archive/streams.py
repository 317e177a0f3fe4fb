"""A file's bytes, decompressed as they are read."""

import bz2
import gzip
import io
import lzma
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from typing import IO, Any, BinaryIO, cast

from importer.archive import remote
from importer.errors import SourceError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_EXPANSION = 200  # Times the size on disk, where that is more than FREE_EXPANSION.
FREE_EXPANSION = 1 << 30

_BUFFER = 1 << 16
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ\x00": lzma.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
}
DAMAGE = (zlib.error, lzma.LZMAError, zstd.ZstdError, gzip.BadGzipFile, tarfile.TarError, zipfile.BadZipFile)


class TooLargeError(SourceError):
    """A file on disk unpacks to more than its limit, so nothing more of it is read."""


class Allowance:
    """How many bytes one file on disk may unpack to, over all of its layers."""

    def __init__(self, size: int) -> None:
        self._limit = self._left = max(FREE_EXPANSION, MAX_EXPANSION * size)

    def spend(self, count: int) -> None:
        self._left -= count
        if self._left < 0:
            raise TooLargeError(f"unpacks to over {self._limit:,} bytes, the limit for its size; unpack or exclude it")


def damaged(error: Exception) -> SourceError:
    return SourceError(f"is damaged ({error}); restore or exclude it")


class _Unpacking(io.RawIOBase):
    """Unpacked bytes, within an allowance. It cannot seek, since going back would unpack everything again."""

    def __init__(self, packed: IO[bytes], allowance: Allowance) -> None:
        self._read = cast(io.BufferedIOBase, packed).read1
        self._allowance = allowance
        self.cut_short = False
        self.damage: SourceError | None = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._read(len(buffer))
        except EOFError:  # It is still being written, or its writer died. What came before is good.
            self.cut_short, data = True, b""
        except (*DAMAGE, OSError) as error:
            if not isinstance(error, DAMAGE) and str(error) != "Invalid data stream":  # bz2 has no error of its own.
                raise
            self.damage = damaged(error)
            raise self.damage from None
        self._allowance.spend(len(data))
        buffer[: len(data)] = data
        return len(data)


def metered(packed: IO[bytes], allowance: Allowance) -> BinaryIO:
    return io.BufferedReader(_Unpacking(packed, allowance), _BUFFER)


def is_cut_short(stream: BinaryIO) -> bool:
    """Whether reading met the end of a compressed file before the end of its content."""
    return bool(getattr(getattr(stream, "raw", None), "cut_short", False))


def check_sound(stream: BinaryIO) -> None:
    """Damage to compressed bytes shows late, so it discredits all that was read before it."""
    if damage := getattr(getattr(stream, "raw", None), "damage", None):
        raise damage


def decompressed(stream: BinaryIO, allowance: Allowance) -> BinaryIO:
    """The content of a buffered stream, whose first bytes tell its compression, if any."""
    head = cast(io.BufferedReader, stream).peek(10)
    for magic, decompress in _DECOMPRESSORS.items():
        if head.startswith(magic):
            return metered(decompress(stream), allowance)
    return stream


def open_stored(path: str) -> BinaryIO:
    """The bytes of a file on a disk or in an object store, as they lie there."""
    return io.BufferedReader(remote.Object(path), _BUFFER) if remote.is_url(path) else open(path, "rb", _BUFFER)
