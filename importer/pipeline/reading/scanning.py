"""One stored file -> a parcel for each source in it, then a verdict. This is all that a worker process does."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import BinaryIO, NamedTuple, TypeAlias

from importer import archive, parsers
from importer.archive import Allowance, Scope, Unpacking, remote
from importer.archive.streams import TooLargeError
from importer.model import CheckpointFolder, Fate, File, Omission
from importer.parsers import Parsed, ParseOptions
from importer.parsers.base import HALF_WRITTEN
from importer.pipeline.reading import bookmarks
from importer.pipeline.reading.bookmarks import Proof
from importer.pipeline.reading.faults import may_pass, omission_for, tidied
from importer.pipeline.reading.parcels import Parcel, pack, unpack

_LINK_TO_UNREAD = "is a hard link to a member that was not read; unpack its archive to read it"


class Job(NamedTuple):
    file: File
    proof: Proof | None = None
    bookmark: Parcel = ()


@dataclass(frozen=True, slots=True)
class Task:
    jobs: Sequence[Job]  # A container is always alone.
    scope: Scope
    options: ParseOptions


class Verdict(NamedTuple):
    sources: tuple[tuple[int, File], ...] = ()  # Each with the number of its parcel, which hard links share.
    omissions: tuple[Omission, ...] = ()
    folders: tuple[CheckpointFolder, ...] = ()
    proof: Proof | None = None  # If set, the last parcel is a bookmark.
    lasting: bool = True  # False if another try could do better.


Event: TypeAlias = Parcel | Verdict


def scan(task: Task) -> Iterator[Event]:
    """The events of each job in turn. Only a container's are too many to hold at once."""
    if len(task.jobs) == 1:
        return _scan(task, task.jobs[0])
    return chain.from_iterable(archive.overlapping(lambda job: list(_scan(task, job)), task.jobs))


def _scan(task: Task, job: Job) -> Iterator[Event]:
    try:
        with archive.open_stored(job.file.path) as stored:
            allowance = Allowance(job.file.size)
            content = archive.decompressed(stored, allowance)
            if archive.is_container(job.file.path):
                verdict = yield from _scan_container(Unpacking(job.file, content, allowance, task.scope), task.options)
            else:
                parcels, verdict = _scan_file(job, content, task.options)
                yield from parcels
    except Exception as error:
        verdict = Verdict(omissions=(omission_for(job.file.path, error),), lasting=not may_pass(error))
    yield verdict


def _scan_file(job: Job, content: BinaryIO, options: ParseOptions) -> tuple[list[Parcel], Verdict]:
    file = job.file
    can_go_on = content.seekable() and not remote.is_url(file.path)  # An object is never appended to.
    bookmark = None
    if can_go_on and job.proof and bookmarks.holds(job.proof, content, file.size):
        bookmark = unpack([memoryview(bytearray(part)) for part in job.bookmark])  # The parser may write to it.
    parsed = _parse(file, content, options, bookmark)
    verdict = Verdict(sources=((0, file),))
    if can_go_on and parsed.bookmark is not None:
        proof = bookmarks.proof_of(content, file.size)
        return [pack(parsed.source), pack(parsed.bookmark)], verdict._replace(proof=proof)
    return [pack(parsed.source)], verdict


def _parse(file: File, content: BinaryIO, options: ParseOptions, bookmark: object = None) -> Parsed:
    parsed = parsers.parse(file, content, options, bookmark)
    if archive.is_cut_short(content) and HALF_WRITTEN not in parsed.source.notes:
        return Parsed(replace(parsed.source, notes=(*parsed.source.notes, HALF_WRITTEN)))
    return parsed


def _scan_container(unpacking: Unpacking, options: ParseOptions) -> Generator[Parcel, None, Verdict]:
    found: dict[str, int | Omission] = {}  # A parcel's number, or why there is none. A later twin wins, as in `tar x`.
    numbers = count()
    lasting = True
    for member in unpacking:
        path = member.file.path
        try:
            if member.same_as:
                found[path] = found.get(member.same_as, Omission(path, Fate.SKIPPED, _LINK_TO_UNREAD))
                continue
            yield pack(_parse(member.file, member.open(), options).source)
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
    return Verdict(tuple(sources), tuple(archive.summarise(omissions)), listing.folders, lasting=lasting)
