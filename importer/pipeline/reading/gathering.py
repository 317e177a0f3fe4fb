"""A listing -> all that its files say, from the cache where it can, and in worker processes where that pays."""

import gc
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TypeAlias

from importer.archive import Listing, is_container
from importer.config import Config
from importer.model import CheckpointFolder, Fate, File, Omission, Source
from importer.pipeline.reading import workers
from importer.pipeline.reading.batches import Batch, batches_of
from importer.pipeline.reading.cache import Cache
from importer.pipeline.reading.scanning import Event, Task, Verdict, scan
from importer.pipeline.reading.shelf import Shelf, Shelved
from importer.pipeline.reading.workers import WorkerDiedError, Workers

Progress: TypeAlias = Callable[[str, int, int | None], None]
"""Called with a stage's name, how much of it is done, and of how much if that is known."""

# Work is counted in bytes to parse.
WORTH_WORKERS = 48 << 20  # Less is done before they would have started.
TASK_SIZE = 4 << 20
_PER_FILE = 16 << 10

_DIED = "ended the process that was reading it, most likely for lack of memory; allow more, or exclude it"

_Chunk: TypeAlias = list[tuple[Batch, File]]
_Results: TypeAlias = list[tuple[Verdict, tuple[Shelved, ...]]]


@dataclass
class Findings:
    sources: list[Source] = field(default_factory=list)
    folders: list[CheckpointFolder] = field(default_factory=list)
    omissions: list[Omission] = field(default_factory=list)
    lasting: bool = True


def gather(listing: Listing, config: Config, cache: Cache, shelf: Shelf, progress: Progress) -> Findings:
    with _collector_paused():
        batches = batches_of(listing, config.scope, cache, shelf)
    _read_changed(batches, config, progress)
    with _collector_paused():
        return _unpacked(batches, listing)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Unpickling makes no garbage, and the collector would spend half of the time looking for some."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _unpacked(batches: list[Batch], listing: Listing) -> Findings:
    findings = Findings(folders=list(listing.folders))
    findings.sources = sorted((each for batch in batches for each in batch.sources()), key=lambda each: each.file.path)
    for entry in (entry for batch in batches for entry in batch.entries()):
        findings.folders += entry.verdict.folders
        findings.omissions += entry.verdict.omissions
        findings.lasting &= entry.verdict.lasting
    return findings


def _read_changed(batches: list[Batch], config: Config, progress: Progress) -> None:
    chunks = list(_chunks(batches))
    done, total = 0, sum(map(len, chunks))
    progress("Reading files", done, total)
    with closing(_results(chunks, config)) as results:
        for chunk, outcomes in zip(chunks, results, strict=True):
            for (batch, file), (verdict, parcels) in zip(chunk, outcomes, strict=True):
                batch.settle(file, verdict, parcels)
            done += len(chunk)
            progress("Reading files", done, total)


def _chunks(batches: Iterable[Batch]) -> Iterator[_Chunk]:
    chunk: _Chunk = []
    work = 0
    for batch in batches:
        for file in batch.to_read:
            if is_container(file.path):
                yield [(batch, file)]
                continue
            chunk.append((batch, file))
            work += batch.unread(file) + _PER_FILE
            if work >= TASK_SIZE:
                yield chunk
                chunk, work = [], 0
    if chunk:
        yield chunk


def _results(chunks: list[_Chunk], config: Config) -> Generator[_Results, None, None]:
    works = [sum(batch.unread(file) + _PER_FILE for batch, file in chunk) for chunk in chunks]
    count = min(config.workers or workers.default_count(), len(chunks))
    if count < 2 or sum(works) - max(works) < WORTH_WORKERS:
        yield from (_read_chunk(scan, config, chunk) for chunk in chunks)
        return
    with closing(Workers()) as pool, ThreadPoolExecutor(count) as threads:
        try:
            yield from threads.map(partial(_read_chunk, pool.scan, config), chunks)
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            pool.stop()


def _read_chunk(scanner: Callable[[Task], Iterator[Event]], config: Config, chunk: _Chunk) -> _Results:
    results: _Results = []
    parcels: list[Shelved] = []
    try:
        for event in scanner(Task([batch.job(file) for batch, file in chunk], config.scope, config.parse_options)):
            if isinstance(event, Verdict):
                results.append((event, tuple(parcels)))
                parcels.clear()
            else:
                parcels.append(chunk[len(results)][0].shelve(event))
    except WorkerDiedError:
        if len(chunk) == 1:
            return [(Verdict(omissions=(Omission(chunk[0][1].path, Fate.FAILED, _DIED),), lasting=False), ())]
        for one in chunk[len(results) :]:  # Alone, each shows whether it was to blame.
            results += _read_chunk(scanner, config, [one])
    return results
