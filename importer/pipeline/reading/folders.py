"""One output folder's files, on their way from the cache or a parser to assembly."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from posixpath import dirname

from importer.archive import Listing, Scope, is_container, names, overlapping
from importer.model import File, Source
from importer.pipeline.reading.buffers import Buffers, Deduplicator, Stored, pickled_from
from importer.pipeline.reading.cache import Cache, Entry
from importer.pipeline.reading.pickling import Pickled, unpack
from importer.pipeline.reading.scanning import Job, ScanResult


class OutputFolder:
    def __init__(self, path: str, stamps: dict[File, object], is_whole: bool, cache: Cache, buffers: Buffers) -> None:
        self._path = path
        self._cache = cache
        self._stamps = stamps
        self._deduplicator = Deduplicator(buffers)
        self._entries = cache.load(path, buffers)
        self._is_whole = is_whole  # False where only some of the folder's files were named.

        changed = [file for file, stamp in stamps.items() if not self._is_cached(file, stamp)]
        # The longest history comes first, so that the others can share its arrays.
        self.to_read = sorted(changed, key=lambda file: -file.size)
        self._waiting = len(changed)

    def _is_cached(self, file: File, stamp: object) -> bool:
        return file.path in self._entries and self._entries[file.path].stamp == stamp

    def unread(self, file: File) -> int:
        """About how many of its bytes there are to parse."""
        earlier = self._entries.get(file.path)
        return abs(file.size - earlier.result.prefix.size) if earlier and earlier.result.prefix else file.size

    def job(self, file: File) -> Job:
        earlier = self._entries.get(file.path)
        if earlier and earlier.result.prefix:
            return Job(file, earlier.result.prefix, [bytes(part) for part in pickled_from(earlier.pickles[-1])])
        return Job(file)

    def store(self, pickled: Pickled) -> Stored:
        return self._deduplicator.put(pickled)

    def add_result(self, file: File, result: ScanResult, pickles: tuple[Stored, ...]) -> None:
        """Take what a file gave. With the last file the folder is saved, so a run that is cut off keeps its work."""
        self._entries[file.path] = Entry(self._stamps[file], result, pickles)
        self._waiting -= 1
        if not self._waiting:
            self._deduplicator.clear()
            paths = [file.path for file in self._stamps] if self._is_whole else list(self._entries)
            entries = {path: self._entries[path] for path in paths}
            self._cache.save(self._path, {path: each for path, each in entries.items() if each.result.lasting})

    def entries(self) -> Iterator[Entry]:
        return (self._entries[file.path] for file in self._stamps)

    def sources(self) -> Iterator[Source]:
        twins: dict[int, Source] = {}  # By the block that they share, so that their settings are held once.
        for entry in self.entries():
            for number, file in entry.result.sources:
                stored = entry.pickles[number]
                source = twins.get(id(stored[0].block)) or unpack(pickled_from(stored))
                if not source.traces:
                    twins[id(stored[0].block)] = source
                yield source if source.file == file else _linked(source, file)


def output_folders(listing: Listing, scope: Scope, cache: Cache, buffers: Buffers) -> list[OutputFolder]:
    stamps: defaultdict[str, dict[File, object]] = defaultdict(dict)
    for file, revision in zip(listing.files, listing.revisions, strict=True):
        stamp = (file.size, file.modified, revision)
        if is_container(file.path):  # What is read of it depends on the scope.
            stamps[file.path][file] = (stamp, _digest(scope))
        else:
            stamps[_output_path(dirname(file.path))][file] = stamp
    in_part = {_output_path(dirname(root)) for root in listing.roots}

    def load(folder: str) -> OutputFolder:
        return OutputFolder(folder, stamps[folder], folder not in in_part, cache, buffers)

    return list(overlapping(load, list(stamps)))


@lru_cache(maxsize=1)
def _output_path(folder: str) -> str:
    checkpoint = names.checkpoint_around(folder)
    return dirname(checkpoint[0]) if checkpoint else folder


def _digest(scope: Scope) -> bytes:
    return hashlib.sha256(ascii((scope.excludes, scope.open_archives, scope.prune)).encode()).digest()


def _linked(source: Source, file: File) -> Source:
    """A source as its twin, or a hard link to it, would have read: its folder lies as many levels above the link."""
    levels = source.file.path.count("/") - source.folder.count("/") if source.folder else 0
    return replace(source, file=file, folder=file.path.rsplit("/", levels)[0] if levels else None)
