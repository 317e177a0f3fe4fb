"""One stored file -> a parcel for each source in it, then a verdict. This is all that a worker process does."""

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
from importer.pipeline.reading import bookmarks
from importer.pipeline.reading.bookmarks import Proof
from importer.pipeline.reading.faults import may_pass, omission_for, tidied
from importer.pipeline.reading.parcels import Parcel, pack, unpack
from importer.pipeline.reading.parsing import Parsing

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
                verdict = yield from _scan_container(Unpacking(job.file, content, allowance, scope), parsing)
            else:
                parcels, verdict = _scan_file(job, content, parsing)
                yield from parcels
    except Exception as error:
        verdict = Verdict(omissions=(omission_for(job.file.path, error),), lasting=not may_pass(error))
    yield verdict


def _scan_file(job: Job, content: BinaryIO, parsing: Parsing) -> tuple[list[Parcel], Verdict]:
    file = job.file
    can_go_on = content.seekable() and not remote.is_url(file.path)  # An object is never appended to.
    bookmark = None
    if can_go_on and job.proof and bookmarks.holds(job.proof, content, file.size):
        bookmark = unpack(job.bookmark)
    packed = parsing.parse(file, content, bookmark)
    verdict = Verdict(sources=((0, file),))
    if can_go_on and packed.bookmark is not None:
        proof = bookmarks.proof_of(content, file.size)
        return [packed.source, pack(packed.bookmark)], verdict._replace(proof=proof)
    return [packed.source], verdict


def _scan_container(unpacking: Unpacking, parsing: Parsing) -> Generator[Parcel, None, Verdict]:
    found: dict[str, int | Omission] = {}  # A parcel's number, or why there is none. A later twin wins, as in `tar x`.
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
    return Verdict(tuple(sources), tuple(archive.summarise(omissions)), listing.folders, lasting=lasting)
