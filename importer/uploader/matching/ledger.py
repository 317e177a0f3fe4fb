"""Our runs in one experiment, as the server listed them, indexed for claiming."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from posixpath import dirname

from importer.model import Fingerprint, Metrics
from importer.uploader.mapping import bookkeeping, spelling, tags
from importer.uploader.mapping.bookkeeping import Extent, Mark, Record
from importer.uploader.mapping.tags import Role
from importer.uploader.stores import StoredRun


@dataclass(frozen=True, eq=False)
class Entry:
    """A stored run, with its bookkeeping read on demand."""

    run: StoredRun

    @property
    def identity(self) -> str:
        return self.run.tags[tags.ID]

    @property
    def undone(self) -> bool:
        return self.run.deleted and bookkeeping.UNDONE in self.run.tags

    @property
    def has_points(self) -> bool:
        return any(each.digest for each in self.fingerprints)

    @cached_property
    def fingerprints(self) -> frozenset[Fingerprint]:
        return bookkeeping.fingerprints_of(self.run.tags)

    @cached_property
    def record(self) -> Record:
        return bookkeeping.record_of(self.run.tags)

    @cached_property
    def mark(self) -> Mark | None:
        return bookkeeping.mark_of(self.run.tags)

    @cached_property
    def sample(self) -> Metrics:
        return bookkeeping.sample_of(self.mark) if self.mark else {}


class Ledger:
    def __init__(self, entries: Iterable[Entry]) -> None:
        self.trainings: dict[str, Entry] = {}
        self.others: set[str] = set()  # The ids of launches and superseded runs.
        self._by_fingerprint: defaultdict[Fingerprint, list[Entry]] = defaultdict(list)
        self._by_digest: defaultdict[str, list[Entry]] = defaultdict(list)
        self._by_place: defaultdict[str, list[Entry]] = defaultdict(list)
        self._by_folder: defaultdict[str, list[Entry]] = defaultdict(list)
        self._below: defaultdict[str, list[Entry]] = defaultdict(list)
        self._identities: set[str] = set()
        self._has_runs_without_points = False
        for entry in entries:
            if entry.run.tags.get(tags.ROLE) == Role.TRAINING:
                self._add_training(entry)
            else:
                self.others.add(entry.run.id)
                self._below[entry.run.tags.get(tags.SUPERSEDED_BY) or entry.run.tags.get(tags.PARENT, "")].append(entry)

    def at_same_place(self, fingerprints: Collection[Fingerprint], files: Iterable[str] = ()) -> list[Entry]:
        """The runs that have one of these fingerprints, or none yet at one of these places or files."""
        found = [entry for each in fingerprints if each.digest for entry in self._by_fingerprint.get(each, ())]
        if self._has_runs_without_points:
            places = {*(each.place for each in fingerprints), *files}
            found += (entry for place in places for entry in self._by_fingerprint.get(Fingerprint("", place), ()))
        return _distinct(found)

    def with_digests(self, fingerprints: Iterable[Fingerprint], extent: Extent) -> list[Entry]:
        """The runs that have one of these digests at any place."""
        return _distinct(entry for key in _digests(fingerprints, extent) for entry in self._by_digest.get(key, ()))

    def with_places(self, fingerprints: Iterable[Fingerprint]) -> list[Entry]:
        """The runs that have points from one of these places."""
        return _distinct(entry for each in fingerprints for entry in self._by_place.get(each.place, ()))

    def within(self, fingerprints: Iterable[Fingerprint]) -> list[Entry]:
        """The runs that have points from a file in one of these folders."""
        return _distinct(entry for each in fingerprints for entry in self._by_folder.get(each.place, ()))

    def has_rival(self, entry: Entry) -> bool:
        """Whether another active run may be of the same training."""
        return any(other is not entry and not other.run.deleted for other in self.at_same_place(entry.fingerprints))

    def launches(self, entry: Entry) -> Iterator[Entry]:
        """Its nested launches, with those that stayed below a run that it superseded."""
        for nested in self._below.get(entry.run.id, ()):
            if nested.run.tags.get(tags.ROLE) == Role.LAUNCH:
                yield nested
            else:
                yield from self.launches(nested)

    def new_identity(self, fingerprints: Iterable[Fingerprint]) -> str:
        """The same on every host, and distinct for look-alikes in one folder."""
        first = min(fingerprints, key=lambda each: (not each.digest, each), default=Fingerprint("", ""))
        identity = spelling.digest(f"{first.digest}\0{first.place}", 32)
        while identity in self._identities:
            identity = spelling.digest(identity, 32)
        self._identities.add(identity)
        return identity

    def _add_training(self, entry: Entry) -> None:
        self.trainings[entry.run.id] = entry
        self._identities.add(entry.identity)
        for fingerprint in [each for each in entry.fingerprints if each.digest] or entry.fingerprints:
            self._by_fingerprint[fingerprint].append(entry)
            if fingerprint.digest:
                self._by_place[fingerprint.place].append(entry)
                self._by_folder[dirname(fingerprint.place)].append(entry)
        for key in _digests(entry.fingerprints, None):
            self._by_digest[key].append(entry)
        if not entry.has_points:
            self._has_runs_without_points = True
            if entry.record.extent:
                self._by_digest[entry.record.extent.digest].append(entry)


def _digests(fingerprints: Iterable[Fingerprint], extent: Extent | None) -> set[str]:
    """A training without points is known by its files' names and sizes."""
    return {each.digest for each in fingerprints if each.digest} or ({extent.digest} if extent else set())


def _distinct(entries: Iterable[Entry]) -> list[Entry]:
    """In the order in which every host prefers twins."""
    return sorted(set(entries), key=lambda entry: entry.run.id)
