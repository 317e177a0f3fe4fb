"""What one training needs: which runs to keep, which to create, and which to supersede."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from importer.model import Fingerprint, Launch
from importer.uploader.mapping import bookkeeping, spelling, tags, wanted
from importer.uploader.mapping.bookkeeping import Extent, Record
from importer.uploader.mapping.mapped_training import MappedTraining
from importer.uploader.mapping.tags import Role
from importer.uploader.matching.comparison import Comparison
from importer.uploader.matching.ledger import Entry
from importer.uploader.reconciling import user_edits
from importer.uploader.reconciling.coverage import Coverage
from importer.uploader.stores import NewRun


class Action(StrEnum):
    """What became of a training, or in a dry run or `verify`, what would."""

    CREATED = "created"
    UPDATED = "updated"
    SUPERSEDED = "superseded"  # Its files contradicted its run, so a new run took that one's place.
    UNCHANGED = "unchanged"
    OUTDATED = "outdated"  # This version or config reads its unchanged files otherwise; `refresh` applies that.
    SKIPPED = "skipped"  # A copy, a run logged live, a deleted run, or no step yet.
    FAILED = "failed"


@dataclass(frozen=True)
class Verdict:
    action: Action
    reason: str = ""
    run_id: str | None = None
    points: int = 0
    changes: tuple[str, ...] = ()
    live: bool = False  # Time alone will change what its run should be.
    is_copy: bool = False


@dataclass(eq=False)
class Slot:
    """The place of one run: the training's own, or a launch's."""

    identity: str
    comparison: Comparison
    entry: Entry | None = None  # None until a new run is created.
    predecessors: list[Entry] = field(default_factory=list)  # The runs that it supersedes.
    contradictions: Sequence[str] = ()
    launch: Launch | None = None
    is_new: bool = False


@dataclass(eq=False)
class Plan:
    mapped: MappedTraining
    coverage: Coverage
    live: bool
    import_id: str
    remembered: set[Fingerprint]  # Of sources that are not in hand.
    main: Slot
    launches: list[Slot] = field(default_factory=list)
    spare_launches: list[Entry] = field(default_factory=list)  # Nested runs that no launch in hand matches.
    fullest: Extent | None = None  # Set while sources are missing.
    error: str = ""

    @property
    def slots(self) -> list[Slot]:
        return [*self.launches, self.main]

    @property
    def writes(self) -> bool:
        """Whether the files may change the runs at all."""
        return self.coverage in (Coverage.FULL, Coverage.PARTIAL) and not self.error

    @property
    def fingerprints(self) -> str:
        return bookkeeping.encode_fingerprints(self.mapped.fingerprints, self.remembered)

    def new_run(self, slot: Slot) -> NewRun:
        """A run that the next pass recognises, even if nothing more gets written."""
        training = self.mapped.training
        name = wanted.name_of(training, slot.launch)
        editable = {tags.USER: spelling.text(training.owner)} if training.owner else {}  # A store reads it only now.
        given = editable | {
            tags.ID: slot.identity,
            tags.IMPORT: self.import_id,
            bookkeeping.SCHEMA: str(bookkeeping.SCHEMA_VERSION),
            bookkeeping.CREATION: secrets.token_hex(16),
            bookkeeping.RECORD: bookkeeping.encode(Record(written=user_edits.signatures(editable | {tags.NAME: name}))),
        }
        if slot.predecessors:
            given[tags.SUPERSEDES] = slot.predecessors[0].run.id
        if slot.launch and self.main.entry:
            first_point = wanted.first_point(slot.launch)
            given |= {
                tags.ROLE: Role.LAUNCH.value,
                tags.PARENT: self.main.entry.run.id,
                bookkeeping.FIRST_POINT: first_point,
            }
        else:
            given |= {tags.ROLE: Role.TRAINING.value, bookkeeping.FINGERPRINTS: self.fingerprints}
        return NewRun(name, (slot.launch or training).started, given, bookkeeping.CREATION)


def launch_identity(training_identity: str, launch: Launch) -> str:
    return spelling.digest(f"{training_identity}\0{launch.digest}", 32)


def match_launches(launches: Sequence[Launch], nested: Sequence[Entry]) -> tuple[list[list[Entry]], list[Entry]]:
    """The nested runs of each launch, the one to keep first, and those of none.

    A launch is known by its first point. Where a better source has since changed that point, its step is enough.
    """
    replaced = {entry.run.tags.get(tags.SUPERSEDES) for entry in nested}
    spare = sorted(nested, key=lambda entry: (entry.run.id in replaced, entry.run.deleted, entry.run.id))
    matches: list[list[Entry]] = [[] for _ in launches]
    for exactly in (True, False):
        for launch, found in zip(launches, matches, strict=True):
            point = wanted.first_point(launch)
            start = point if exactly else point.partition(":")[0] + ":"
            if not found and (first := next((one for one in spare if _first_point(one).startswith(start)), None)):
                found += [entry for entry in spare if entry.identity == first.identity or _first_point(entry) == point]
                spare = [entry for entry in spare if entry not in found]
    return matches, spare


def spans(launch: Launch, nested: Sequence[Entry]) -> bool:
    """Whether one of these nested runs begins within the launch's steps."""
    starts = (_first_point(entry).partition(":")[0] for entry in nested)
    return any(
        (launch.first_step or 0) < int(start) <= (launch.last_step or 0) for start in starts if start.isdecimal()
    )


def _first_point(entry: Entry) -> str:
    return entry.run.tags.get(bookkeeping.FIRST_POINT, "")
