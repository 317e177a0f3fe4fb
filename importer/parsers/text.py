"""The one place where bytes become text: UTF-8 unless a BOM says otherwise, with invalid bytes replaced."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import dataclass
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
    end: int  # The offset in bytes at which the next block starts.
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

    def raw_chunks(self, start: int = 0) -> Iterator[bytes]:
        """The undecoded bytes from an offset."""
        if start <= len(self.raw_head):
            yield self.raw_head[start:]
        elif self._stream.seekable():
            self._stream.seek(start)
        else:
            ahead = start - len(self.raw_head)
            while ahead and (passed := self._stream.read(min(ahead, BLOCK_BYTES))):
                ahead -= len(passed)
        while chunk := self._stream.read(BLOCK_BYTES):
            yield chunk

    def raw(self, limit: int) -> bytes:
        chunks, size = [], 0
        for chunk in self.raw_chunks():
            chunks.append(chunk)
            size += len(chunk)
            if size > limit:
                raise SourceError(f"is larger than the {limit // MIB} MiB that this format may have; exclude it")
        return b"".join(chunks)

    def whole(self, limit: int) -> str:
        return self._decode(self.raw(limit))

    def blocks(self, start: int = 0) -> Iterator[Block]:
        """The text from the end of an earlier block, cut after `\\n` or `\\r`. A line past the limit is cut too."""
        pending = b""
        for chunk in self.raw_chunks(start):
            pending += chunk
            cut = self._after_last_line(pending) or (MAX_LINE_BYTES if len(pending) > MAX_LINE_BYTES else 0)
            if cut:
                start += cut
                yield Block(self._as_utf8(pending[:cut]), start)
                pending = pending[cut:]
        if pending:
            yield Block(self._as_utf8(pending), start + len(pending), closed=False)

    def _decode(self, data: bytes) -> str:
        text: str = webencodings.decode(data, self._encoding)[0]
        return text

    def _as_utf8(self, data: bytes) -> bytes:
        return data.removeprefix(BOM_UTF8) if self._encoding.name == "utf-8" else self._decode(data).encode()

    def _after_last_line(self, data: bytes) -> int:
        for line_end in "\n\r":  # In this order, so that no cut falls inside a `\r\n`.
            mark = webencodings.encode(line_end, self._encoding)
            found = data.rfind(mark)
            while found > 0 and found % len(mark):  # The halves of two UTF-16 characters.
                found = data.rfind(mark, 0, found + 1)
            if found >= 0:
                return found + len(mark)
        return 0
