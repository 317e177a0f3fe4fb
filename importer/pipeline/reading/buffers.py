"""Where the points of a whole archive wait, without filling memory.

Past a budget, arrays lie in nameless files that are mapped into memory. They remain plain arrays to assembly, while
the system holds only the pages in use.
"""

import mmap
import tempfile
import threading
from collections import defaultdict, deque
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple, TypeAlias

from importer.pipeline.reading.pickling import SMALL_ARRAY, Pickled

MEMORY_BUDGET = 64 << 20

SEGMENT = 64 << 20
_ALIGNMENT = 8
_RELEASE_EVERY = 0.1  # Seconds.
_MOST_COMPARED = 8  # Arrays with one beginning that a newcomer is compared with.


class Piece(NamedTuple):
    """The first bytes of a block."""

    block: memoryview
    size: int


Stored: TypeAlias = tuple[Piece, ...]


def pickled_from(stored: Stored) -> Pickled:
    return [block[:size] for block, size in stored]


class Buffers:
    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._room = MEMORY_BUDGET
        self._lock = threading.Lock()
        self._file: BinaryIO | None = None
        self._maps: list[mmap.mmap] = []
        self._closed = threading.Event()

    def put(self, data: bytes | memoryview) -> memoryview:
        with self._lock:
            self._room -= len(data)
            if self._room < 0 and len(data) >= SMALL_ARRAY:
                with suppress(OSError):  # With the disk full, memory is all that there is.
                    return self._spill(data)
        return memoryview(data)

    def _spill(self, data: bytes | memoryview) -> memoryview:
        if self._file is None or self._file.tell() + len(data) > len(self._maps[-1]):
            self._file = self._add_segment(max(SEGMENT, len(data)))
        start = self._file.tell()
        if self._file.write(data) != len(data):
            raise OSError("the disk is full")
        self._file.seek(start + len(data) + -len(data) % _ALIGNMENT)
        return memoryview(self._maps[-1])[start : start + len(data)]

    def _add_segment(self, least: int) -> BinaryIO:
        size = max(least, sum(map(len, self._maps)) // 2)  # Each map holds a file open, so there must be few.
        file = tempfile.TemporaryFile(buffering=0, dir=self._folder)  # noqa: SIM115
        file.truncate(size)
        self._maps.append(mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ))
        if self._file:
            self._file.close()
        else:
            threading.Thread(target=self._release_pages, daemon=True).start()
        return file

    def _release_pages(self) -> None:
        """Hand back the pages that were read, which would otherwise count against this process for good."""
        while not self._closed.wait(_RELEASE_EVERY):
            for mapped in self._maps:
                mapped.madvise(mmap.MADV_DONTNEED)

    def close(self) -> None:
        """Arrays stay valid. A segment's disk space returns when the last of its arrays is dropped."""
        self._closed.set()
        if self._file:
            self._file.close()


class Deduplicator:
    """Stores one folder's pickles. Each checkpoint repeats the history, so most arrays begin a longer one."""

    def __init__(self, buffers: Buffers) -> None:
        self._buffers = buffers
        self._lock = threading.Lock()
        self._by_beginning: defaultdict[bytes, deque[memoryview]] = defaultdict(lambda: deque(maxlen=_MOST_COMPARED))

    def clear(self) -> None:
        self._by_beginning.clear()

    def put(self, pickled: Pickled) -> Stored:
        with self._lock:
            return tuple(Piece(self._block_for(bytes(part)), len(part)) for part in pickled)

    def _block_for(self, data: bytes) -> memoryview:
        alike = self._by_beginning[data[:SMALL_ARRAY]]
        for block in alike:
            if len(block) >= len(data) and data.startswith(block[: len(data)]):
                return block
        alike.appendleft(self._buffers.put(data))
        return alike[0]
