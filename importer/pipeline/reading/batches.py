"""One output folder's files, on their way from the cache or a parser to the shelf."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from posixpath import dirname

from importer.archive import Listing, Scope, is_container, names, overlapping
from importer.model import File, Source
from importer.pipeline.reading.cache import Cache, Entry
from importer.pipeline.reading.parcels import Parcel, unpack
from importer.pipeline.reading.scanning import Job, Verdict
from importer.pipeline.reading.shelf import Sharing, Shelf, Shelved, parcel_of


class Batch:
    def __init__(self, folder: str, stamps: dict[File, object], is_whole: bool, cache: Cache, shelf: Shelf) -> None:
        self._folder = folder
        self._cache = cache
        self._stamps = stamps
        self._sharing = Sharing(shelf)
        self._entries = cache.load(folder, shelf)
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
        return abs(file.size - earlier.verdict.proof.size) if earlier and earlier.verdict.proof else file.size

    def job(self, file: File) -> Job:
        earlier = self._entries.get(file.path)
        if earlier and earlier.verdict.proof:
            return Job(file, earlier.verdict.proof, [bytes(part) for part in parcel_of(earlier.parcels[-1])])
        return Job(file)

    def shelve(self, parcel: Parcel) -> Shelved:
        return self._sharing.put(parcel)

    def settle(self, file: File, verdict: Verdict, parcels: tuple[Shelved, ...]) -> None:
        """Take what a file gave. With the last file the folder is saved, so a run that is cut off keeps its work."""
        self._entries[file.path] = Entry(self._stamps[file], verdict, parcels)
        self._waiting -= 1
        if not self._waiting:
            self._sharing.clear()
            paths = [file.path for file in self._stamps] if self._is_whole else list(self._entries)
            entries = {path: self._entries[path] for path in paths}
            self._cache.save(self._folder, {path: each for path, each in entries.items() if each.verdict.lasting})

    def entries(self) -> Iterator[Entry]:
        return (self._entries[file.path] for file in self._stamps)

    def sources(self) -> Iterator[Source]:
        twins: dict[int, Source] = {}  # By the block that they share, so that their settings are held once.
        for entry in self.entries():
            for number, file in entry.verdict.sources:
                shelved = entry.parcels[number]
                source = twins.get(id(shelved[0].block)) or unpack(parcel_of(shelved))
                if not source.traces:
                    twins[id(shelved[0].block)] = source
                yield source if source.file == file else _linked(source, file)


def batches_of(listing: Listing, scope: Scope, cache: Cache, shelf: Shelf) -> list[Batch]:
    stamps: defaultdict[str, dict[File, object]] = defaultdict(dict)
    for file, revision in zip(listing.files, listing.revisions, strict=True):
        stamp = (file.size, file.modified, revision)
        if is_container(file.path):  # What is read of it depends on the scope.
            stamps[file.path][file] = (stamp, _digest(scope))
        else:
            stamps[_output_folder(dirname(file.path))][file] = stamp
    in_part = {_output_folder(dirname(root)) for root in listing.roots}

    def load(folder: str) -> Batch:
        return Batch(folder, stamps[folder], folder not in in_part, cache, shelf)

    return list(overlapping(load, list(stamps)))


@lru_cache(maxsize=1)
def _output_folder(folder: str) -> str:
    checkpoint = names.checkpoint_around(folder)
    return dirname(checkpoint[0]) if checkpoint else folder


def _digest(scope: Scope) -> bytes:
    return hashlib.sha256(ascii((scope.excludes, scope.open_archives, scope.prune)).encode()).digest()


def _linked(source: Source, file: File) -> Source:
    """A source as its twin, or a hard link to it, would have read: its folder lies as many levels above the link."""
    levels = source.file.path.count("/") - source.folder.count("/") if source.folder else 0
    return replace(source, file=file, folder=file.path.rsplit("/", levels)[0] if levels else None)
