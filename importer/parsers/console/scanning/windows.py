"""A log as a row of windows: a block of clean lines to scan, with enough text around it to read what spans lines."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from importer.model import Integers, Mask
from importer.parsers.console.scanning.cleaning import cleaned
from importer.parsers.text import Block
from importer.redaction import redact

BEHIND_BYTES = 32 * 1024  # Holds a traceback.
AHEAD_BYTES = 128 * 1024  # Holds a dump of arguments.
LINE_BYTES = 64 * 1024  # Of one line, around the words that drew attention to it.


@dataclass(frozen=True, slots=True)
class Place:
    """Where a window starts."""

    offset: int = 0  # In the file's bytes.
    position: int = 0  # In the clean text.
    line: int = 1
    behind: bytes = b"\n"

    def redacted(self) -> Place:
        return Place(self.offset, self.position, self.line, redact(self.behind.decode(errors="replace")).encode())


class Window:
    """`data[start:stop]` is the block. A carriage return ends a line too, but only line feeds count for numbering."""

    def __init__(self, place: Place, block: bytes, ahead: bytes, closed: bool) -> None:
        self.place = place
        self.closed = closed
        self.settled = len(ahead) >= AHEAD_BYTES // 2  # No growth of the file can change how it reads.
        self.written = b"".join((place.behind, block, ahead, b"\n"))
        self.data = self.written.replace(b"\r", b"\n")
        self.start = len(place.behind)
        self.stop = self.start + len(block)
        self.shift = place.position - self.start  # From an index into `data` to a position.

    @cached_property
    def _line_ends(self) -> Integers:
        return np.flatnonzero(np.frombuffer(self.data, np.uint8) == ord("\n"))

    @cached_property
    def _line_feeds(self) -> Integers:
        return np.flatnonzero(np.frombuffer(self.written, np.uint8)[self.start :] == ord("\n")) + self.start

    def lines_at(self, indices: Integers) -> tuple[Integers, Integers]:
        """The start and end of the line around each index."""
        following = self._line_ends.searchsorted(indices)
        starts = np.maximum(self._line_ends[following - 1] + 1, indices - LINE_BYTES)
        return starts, np.minimum(self._line_ends[following], indices + LINE_BYTES)

    def rubbed_out(self, ends: Integers) -> Mask:
        """Which lines end in backspaces, as all but the last draw of a Keras bar do."""
        backspaced: Mask = np.frombuffer(self.data, np.uint8)[ends - 1] == ord("\b")
        return backspaced

    def text(self, start: int, stop: int) -> str:
        return self.data[start:stop].decode(errors="replace")

    def lines_after(self, end: int, size: int = AHEAD_BYTES) -> Iterator[str]:
        """The lines that follow a line's end and are not blank."""
        limit = min(end + size, len(self.data) - 1)
        while end < limit:
            start, end = end + 1, self.data.index(b"\n", end + 1)
            if line := self.text(start, end).rstrip():
                yield line

    def number_of(self, index: int) -> int:
        return self.place.line + int(self._line_feeds.searchsorted(index))

    def next_place(self, offset: int) -> Place:
        behind = self.written[max(0, self.stop - BEHIND_BYTES) : self.stop]
        whole_lines = b"\n" + re.split(rb"[\r\n]|\Z", behind, maxsplit=1)[1]
        lines = self.written.count(b"\n", self.start, self.stop)
        return Place(offset, self.stop + self.shift, self.place.line + lines, whole_lines)


def windows(blocks: Iterable[Block], place: Place) -> Iterator[Window]:
    waiting: list[Block] = []

    def take() -> Window:
        nonlocal place
        block = waiting.pop(0)
        ahead = b"".join(later.utf8[:AHEAD_BYTES] for later in waiting)
        if len(ahead) >= AHEAD_BYTES:
            ahead = ahead[: max(ahead.rfind(b"\n", 0, AHEAD_BYTES), ahead.rfind(b"\r", 0, AHEAD_BYTES)) + 1]
        window = Window(place, block.utf8, ahead, block.closed)
        place = window.next_place(block.end)
        return window

    text = place.behind
    for block in blocks:
        text = cleaned(block, text)
        waiting.append(replace(block, utf8=text))
        while sum(len(later.utf8) for later in waiting[1:]) >= AHEAD_BYTES:
            yield take()
    while waiting:
        yield take()
