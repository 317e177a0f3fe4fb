"""Which stored run is a training's own.

A claim is made in the first of three rounds in which it is safe. Between look-alikes, that lets the training that fits
a run take it before one that merely resembles it.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum, auto
from itertools import chain

from importer import archive
from importer.model import Fingerprint
from importer.uploader.mapping import extents, tags
from importer.uploader.mapping.mapped_training import MappedTraining
from importer.uploader.matching.ledger import Entry, Ledger
from importer.uploader.matching.likeness import Likeness
from importer.uploader.matching.stored_content import StoredContent
from importer.uploader.policy import Policy


class Round(IntEnum):
    PLAIN = auto()  # There is no run like it, or one that it carries on. By the end, all fingerprints are known.
    AGREEING = auto()  # Moves, twins, and files that show less than before.
    LAST = auto()  # Contradictions, copies and new look-alikes.


@dataclass(frozen=True)
class Claim:
    entry: Entry | None = None  # None for a new training.
    twins: tuple[Entry, ...] = ()  # Other active runs of the same training.
    is_copy: bool = False  # Of the entry's training, which lies elsewhere.
    regrouped: bool = False  # Some of the entry's sources now belong to another training.
    disagrees: bool = False  # The entry holds values that no launch in hand gave.
    restarted: bool = False  # The files now give other first points, so none of their sources counts as lost.


class Claims:
    def __init__(self, ledger: Ledger, stored: StoredContent, policy: Policy) -> None:
        self._ledger = ledger
        self._stored = stored
        self._policy = policy
        self._holders: Counter[Fingerprint] = Counter()  # How many of the trainings in hand have each.
        self._places: set[str] = set()  # Where their sources lie.
        self._taken: set[Entry] = set()

    def keep(self, entry: Entry) -> None:
        """Reserve a run for a training that is not read this time."""
        self._taken.add(entry)
        self._hold(entry.fingerprints)

    def unclaimed(self) -> list[Entry]:
        return self._free(self._ledger.trainings.values())

    def claim(self, mapped: MappedTraining, round: Round) -> Claim | None:
        """None if it has to wait for a later round."""
        if round is Round.PLAIN:
            self._hold(mapped.fingerprints)
        likeness = Likeness(mapped, self._stored)
        nearby = self._free(self._ledger.at_same_place(mapped.fingerprints, mapped.files))
        if rivals := [entry for entry in nearby if not self._is_anothers(mapped, likeness, entry)]:
            claim = self._among_rivals(mapped, likeness, rivals, round)
        else:
            claim = self._elsewhere(mapped, likeness, round)
        if claim and claim.entry and not claim.is_copy:
            self._taken.update([claim.entry, *claim.twins])
        return claim

    def has_lost(self, mapped: MappedTraining, entry: Entry, *, ever: bool = False) -> bool:
        """Whether the files show less than at the run's last write, or with `ever`, than before an earlier loss."""
        before = entry.record.fullest if ever else entry.record.extent
        if before is None or before.digest == mapped.extent.digest:
            return False
        places = (each.place for each in entry.fingerprints)
        seen_whole = all(self._policy.covers(place) or not archive.exists(place) for place in places)
        return extents.has_lost(before, mapped.extent, seen_whole)

    def remembered(self, mapped: MappedTraining, entry: Entry) -> set[Fingerprint]:
        """The run's other fingerprints that are still its own: not those that moved, or went to another training."""
        digests = {each.digest for each in mapped.fingerprints}
        others = (each for each in entry.fingerprints - mapped.fingerprints if each.digest and not self._holders[each])
        return {each for each in others if each.digest not in digests or not self._is_gone(each)}

    def _is_anothers(self, mapped: MappedTraining, likeness: Likeness, entry: Entry) -> bool:
        if not entry.has_points:  # A log may hold a training with points beside one without.
            is_held = any(self._holders[each] for each in entry.fingerprints - mapped.fingerprints)
            return bool(mapped.content.series) and (is_held or entry.run.deleted)
        # Deleting a run must not hide the next attempt in its folder.
        return entry.run.deleted and not likeness.agrees(entry) and likeness.has_restarted(entry)

    def _among_rivals(
        self, mapped: MappedTraining, likeness: Likeness, rivals: list[Entry], round: Round
    ) -> Claim | None:
        """Choose among the runs that have one of its fingerprints at the same place."""
        if round is Round.PLAIN:
            [entry, *others] = rivals
            plain = not others and not self.has_lost(mapped, entry) and likeness.agrees(entry)
            return Claim(entry) if plain else None
        agreeing = list(filter(likeness.agrees, rivals))
        if not agreeing and round is not Round.LAST:
            return None
        likeliest = max(agreeing or rivals, key=likeness.rank)
        runs = [entry for entry in rivals if self._are_twins(mapped, likeliest, entry, entry in agreeing)]
        replaced = {entry.run.tags.get(tags.SUPERSEDES) for entry in runs}
        [kept, *twins] = sorted(runs, key=lambda entry: (entry.run.id in replaced, entry.run.deleted, entry.undone))
        return Claim(
            kept,
            tuple(twin for twin in twins if not twin.run.deleted),
            regrouped=self._is_regrouped(mapped, kept),
            disagrees=kept not in agreeing,
            restarted=kept not in agreeing and likeness.has_restarted(kept),
        )

    def _elsewhere(self, mapped: MappedTraining, likeness: Likeness, round: Round) -> Claim | None:
        """Look for a run that moved, or whose file here is gone, or has lost or changed its first point."""
        alike = self._free(self._ledger.with_digests(mapped.fingerprints, mapped.extent))
        local = self._free(self._ledger.with_places(mapped.fingerprints))
        inside = self._free(self._ledger.within(mapped.fingerprints))
        if not (alike or local or inside):
            return Claim()
        if round is Round.PLAIN:
            return None
        if round is Round.AGREEING:  # In a sweep that was moved, this finds each run without reading any.
            alike = list(filter(likeness.has_same_points, alike))
        alike.sort(key=lambda entry: (entry.undone, entry.run.deleted))

        def is_same(entry: Entry) -> bool:  # This may read the run, so it is asked as late as can be.
            return likeness.is_same_training(entry, self._keeps_params(mapped, entry))

        if moved := next((entry for entry in alike if self._has_moved(mapped, entry) and is_same(entry)), None):
            return Claim(moved)
        if round is Round.AGREEING:
            return None
        if original := next(filter(likeness.adds_nothing, filter(is_same, alike)), None):
            return Claim(original, is_copy=True)
        if earlier := next(filter(likeness.began_alike, local), None):
            return Claim(earlier, restarted=True)
        remnants = (entry for entry in local if _is_remnant(mapped, likeness, entry))
        # A console rounds its first point, so a run made from a log that is gone shares no digest with a state.
        from_logs = (entry for entry in inside if likeness.is_same_training(entry, trust_params=False))
        return Claim(next(chain(remnants, from_logs), None))

    def _hold(self, fingerprints: frozenset[Fingerprint]) -> None:
        self._holders.update(fingerprints)
        self._places.update(each.place for each in fingerprints)

    def _is_regrouped(self, mapped: MappedTraining, entry: Entry) -> bool:
        """A log without a step joins its neighbour, and may leave it with its first point."""
        own = {each.place for each in mapped.fingerprints}
        return any(
            self._holders[each] if each.digest else each.place in self._places and each.place not in own
            for each in entry.fingerprints - mapped.fingerprints
        )

    def _free(self, entries: Iterable[Entry]) -> list[Entry]:
        return [entry for entry in entries if entry not in self._taken]

    def _are_twins(self, mapped: MappedTraining, one: Entry, other: Entry, other_agrees: bool) -> bool:
        """Look-alikes in a reused folder share fingerprints too, but then two trainings or other values show it."""
        shared = mapped.fingerprints & other.fingerprints
        return one.identity == other.identity or (
            all(self._holders[each] == 1 for each in shared) and (other_agrees or not shared & one.fingerprints)
        )

    def _keeps_params(self, mapped: MappedTraining, entry: Entry) -> bool:
        """A new launch or a lost file can change a param of the same training."""
        before = entry.record.extent
        return before is None or (mapped.extent.launches == before.launches and not self.has_lost(mapped, entry))

    def _has_moved(self, mapped: MappedTraining, entry: Entry) -> bool:
        digests = {each.digest for each in mapped.fingerprints}
        return all(self._is_gone(each) for each in entry.fingerprints if each.digest in digests)

    def _is_gone(self, fingerprint: Fingerprint) -> bool:
        """In full view, a place also counts as gone when it holds something else, as after a log's rotation."""
        if self._policy.covers(fingerprint.place):
            return not self._holders[fingerprint]
        return not archive.exists(fingerprint.place)


def _is_remnant(mapped: MappedTraining, likeness: Likeness, entry: Entry) -> bool:
    """Whether the training is what a cut left of the run's own file."""
    if not mapped.content.series:
        return mapped.training.failure is None
    return likeness.carries_on(entry) or likeness.is_same_training(entry, trust_params=False)
