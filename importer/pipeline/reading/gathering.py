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
from importer.pipeline.reading.buffers import Buffers, Stored
from importer.pipeline.reading.cache import Cache
from importer.pipeline.reading.folders import OutputFolder, output_folders
from importer.pipeline.reading.scanning import Event, ScanResult, Task, scan
from importer.pipeline.reading.workers import WorkerDiedError, Workers

Progress: TypeAlias = Callable[[str, int, int | None], None]
"""Called with a stage's name, how much of it is done, and of how much if that is known."""

# Work is counted in bytes to parse.
WORTH_WORKERS = 48 << 20  # Less is done before they would have started.
TASK_SIZE = 4 << 20
_PER_FILE = 16 << 10

_DIED = "ended the process that was reading it, most likely for lack of memory; allow more, or exclude it"

_Chunk: TypeAlias = list[tuple[OutputFolder, File]]
_Results: TypeAlias = list[tuple[ScanResult, tuple[Stored, ...]]]


@dataclass
class Findings:
    sources: list[Source] = field(default_factory=list)
    folders: list[CheckpointFolder] = field(default_factory=list)
    omissions: list[Omission] = field(default_factory=list)
    lasting: bool = True


def gather(listing: Listing, config: Config, cache: Cache, buffers: Buffers, progress: Progress) -> Findings:
    with _collector_paused():
        folders = output_folders(listing, config.scope, cache, buffers)
    _read_changed(folders, config, progress)
    with _collector_paused():
        return _unpacked(folders, listing)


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


def _unpacked(folders: list[OutputFolder], listing: Listing) -> Findings:
    sources = (source for folder in folders for source in folder.sources())
    findings = Findings(sorted(sources, key=lambda source: source.file.path), list(listing.folders))
    for entry in (entry for folder in folders for entry in folder.entries()):
        findings.folders += entry.result.folders
        findings.omissions += entry.result.omissions
        findings.lasting &= entry.result.lasting
    return findings


def _read_changed(folders: list[OutputFolder], config: Config, progress: Progress) -> None:
    chunks = list(_chunks(folders))
    done, total = 0, sum(map(len, chunks))
    progress("Reading files", done, total)
    with closing(_results(chunks, config)) as results:
        for chunk, outcomes in zip(chunks, results, strict=True):
            for (folder, file), (result, pickles) in zip(chunk, outcomes, strict=True):
                folder.add_result(file, result, pickles)
            done += len(chunk)
            progress("Reading files", done, total)


def _chunks(folders: Iterable[OutputFolder]) -> Iterator[_Chunk]:
    chunk: _Chunk = []
    work = 0
    for folder in folders:
        for file in folder.to_read:
            if is_container(file.path):
                yield [(folder, file)]
                continue
            chunk.append((folder, file))
            work += folder.unread(file) + _PER_FILE
            if work >= TASK_SIZE:
                yield chunk
                chunk, work = [], 0
    if chunk:
        yield chunk


def _results(chunks: list[_Chunk], config: Config) -> Generator[_Results, None, None]:
    works = [sum(folder.unread(file) + _PER_FILE for folder, file in chunk) for chunk in chunks]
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
    pickles: list[Stored] = []
    try:
        for event in scanner(Task([folder.job(file) for folder, file in chunk], config.scope, config.parse_options)):
            if isinstance(event, ScanResult):
                results.append((event, tuple(pickles)))
                pickles.clear()
            else:
                pickles.append(chunk[len(results)][0].store(event))
    except WorkerDiedError:
        if len(chunk) == 1:
            return [(ScanResult(omissions=(Omission(chunk[0][1].path, Fate.FAILED, _DIED),), lasting=False), ())]
        for one in chunk[len(results) :]:  # Alone, each shows whether it was to blame.
            results += _read_chunk(scanner, config, [one])
    return results
