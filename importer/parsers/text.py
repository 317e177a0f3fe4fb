"""The one place where bytes become text: UTF-8 unless a BOM says otherwise, with invalid bytes replaced."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import BinaryIO

import webencodings

from importer.errors import SourceError
from importer.parsers.base import MAX_LINE_BYTES, MIB

HEAD_BYTES = 64 * 1024
BLOCK_BYTES = MIB


@dataclass(frozen=True, slots=True)
class Block:
    """Whole lines, with their line ends as written."""

    utf8: bytes  # Without a BOM, and perhaps with invalid bytes. Scanning these saves decoding a second a gigabyte.
    end: int  # Where the next block starts, for `Text.blocks`.
    closed: bool = True  # False for a last line that has no line end, and may be half-written.

    @property
    def text(self) -> str:
        return self.utf8.decode(errors="replace")


class Text:
    """A stream whose head can be looked at before the whole is read, once, in one of three ways."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.raw_head = stream.read(HEAD_BYTES)
        self.head, self._encoding = webencodings.decode(self.raw_head, "utf-8")

    @property
    def has_more(self) -> bool:
        """Whether the file may go on past its head."""
        return len(self.raw_head) == HEAD_BYTES

    def raw_chunks(self, start: int = 0) -> Iterator[bytes]:
        """The undecoded bytes from an offset."""
        rest = iter(lambda: self._stream.read(BLOCK_BYTES), b"")
        if start > len(self.raw_head) and self._stream.seekable():
            self._stream.seek(start)
            return rest
        return _after(start, chain([self.raw_head], rest))

    def raw(self, limit: int) -> bytes:
        chunks, size = [], 0
        for chunk in self.raw_chunks():
            chunks.append(chunk)
            size += len(chunk)
            if size > limit:
                raise SourceError(f"is larger than the {limit // MIB} MiB that this format may have; exclude it")
        return b"".join(chunks)

    def whole(self, limit: int) -> str:
        return webencodings.decode(self.raw(limit), "utf-8")[0]

    def blocks(self, start: int = 0) -> Iterator[Block]:
        """The text from the end of an earlier block, cut after `\\n` or `\\r`. A line past the limit is cut too."""
        pending = b""
        for chunk in self._utf8_chunks(start):
            pending += chunk
            line_end = pending.rfind(b"\n") + 1 or pending.rfind(b"\r") + 1  # In this order, to keep `\r\n` whole.
            if cut := line_end or (MAX_LINE_BYTES if len(pending) > MAX_LINE_BYTES else 0):
                start += cut
                yield Block(pending[:cut].removeprefix(BOM_UTF8), start)
                pending = pending[cut:]
        if pending:
            yield Block(pending.removeprefix(BOM_UTF8), start + len(pending), closed=False)

    def _utf8_chunks(self, start: int) -> Iterator[bytes]:
        if self._encoding.name == "utf-8":
            return self.raw_chunks(start)
        return _after(start, map(str.encode, webencodings.iter_decode(self.raw_chunks(), "utf-8")[0]))


def _after(start: int, chunks: Iterable[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        if start < len(chunk):
            yield chunk[start:]
        start = max(start - len(chunk), 0)
