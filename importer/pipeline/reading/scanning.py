"""One stored file -> a pickle for each source in it, then how it went. This is all that a worker process does."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, count
from typing import BinaryIO, NamedTuple, TypeAlias

from importer import archive
from importer.archive import Allowance, Scope, Unpacking, remote
from importer.archive.streams import TooLargeError
from importer.model import CheckpointFolder, Fate, File, Omission
from importer.parsers import ParseOptions
from importer.pipeline.reading.growth import Prefix, has_only_grown, prefix_of
from importer.pipeline.reading.omissions import may_pass, omission_for, tidied
from importer.pipeline.reading.parsing import Parsing
from importer.pipeline.reading.pickling import Pickled, pack, unpack

_LINK_TO_UNREAD = "is a hard link to a member that was not read; unpack its archive to read it"


class Job(NamedTuple):
    file: File
    prefix: Prefix | None = None  # What the bookmark was made from.
    bookmark: Pickled = ()


@dataclass(frozen=True, slots=True)
class Task:
    jobs: Sequence[Job]  # A container is always alone.
    scope: Scope
    options: ParseOptions


class ScanResult(NamedTuple):
    sources: tuple[tuple[int, File], ...] = ()  # Each with the number of its pickle, which hard links share.
    omissions: tuple[Omission, ...] = ()
    folders: tuple[CheckpointFolder, ...] = ()
    prefix: Prefix | None = None  # If set, the last pickle is a bookmark.
    lasting: bool = True  # False if another try could do better.


Event: TypeAlias = Pickled | ScanResult


def scan(task: Task) -> Iterator[Event]:
    """The events of each job in turn. Only a container's are too many to hold at once."""
    scan_one = partial(_scan, task.scope, Parsing(task.options))
    if len(task.jobs) == 1:
        return scan_one(task.jobs[0])
    return chain.from_iterable(archive.overlapping(lambda job: list(scan_one(job)), task.jobs))


def _scan(scope: Scope, parsing: Parsing, job: Job) -> Iterator[Event]:
    try:
        with archive.open_stored(job.file.path) as stored:
            allowance = Allowance(job.file.size)
            content = archive.decompressed(stored, allowance)
            if archive.is_container(job.file.path):
                result = yield from _scan_container(Unpacking(job.file, content, allowance, scope), parsing)
            else:
                pickles, result = _scan_file(job, content, parsing)
                yield from pickles
    except Exception as error:
        result = ScanResult(omissions=(omission_for(job.file.path, error),), lasting=not may_pass(error))
    yield result


def _scan_file(job: Job, content: BinaryIO, parsing: Parsing) -> tuple[list[Pickled], ScanResult]:
    file = job.file
    can_go_on = content.seekable() and not remote.is_url(file.path)  # An object is never appended to.
    bookmark = None
    if can_go_on and job.prefix and has_only_grown(content, file.size, job.prefix):
        bookmark = unpack(job.bookmark)
    packed = parsing.parse(file, content, bookmark)
    result = ScanResult(sources=((0, file),))
    if can_go_on and packed.bookmark is not None:
        prefix = prefix_of(content, file.size)
        return [packed.source, pack(packed.bookmark)], result._replace(prefix=prefix)
    return [packed.source], result


def _scan_container(unpacking: Unpacking, parsing: Parsing) -> Generator[Pickled, None, ScanResult]:
    found: dict[str, int | Omission] = {}  # A pickle's number, or why there is none. A later twin wins, as in `tar x`.
    numbers = count()
    lasting = True
    for member in unpacking:
        path = member.file.path
        try:
            if member.same_as:
                found[path] = found.get(member.same_as, Omission(path, Fate.SKIPPED, _LINK_TO_UNREAD))
                continue
            yield parsing.parse(member.file, member.open()).source
            found[path] = next(numbers)
        except TooLargeError:
            raise
        except Exception as error:
            found[path] = omission_for(path, error)
            lasting = lasting and not may_pass(error)

    listing = unpacking.listing()
    sources, omissions = [], [replace(each, reason=tidied(each.reason)) for each in listing.omissions]
    for file in listing.files:
        outcome = found[file.path]
        if isinstance(outcome, Omission):
            omissions.append(replace(outcome, path=file.path))
        else:
            sources.append((outcome, file))
    if not sources and not omissions:
        omissions.append(Omission(listing.roots[0], Fate.SKIPPED, "holds no files"))
    return ScanResult(tuple(sources), tuple(archive.summarise(omissions)), listing.folders, lasting=lasting)
