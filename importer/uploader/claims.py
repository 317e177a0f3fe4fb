"""Which stored run is a training's own.

A claim is made in the first of three rounds in which it is safe. Between look-alikes, that lets the training that fits
a run take it before one that merely resembles it.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum, auto

from importer import archive
from importer.model import Fingerprint
from importer.uploader import content, extents, tags
from importer.uploader.content import Kind
from importer.uploader.holdings import Holdings
from importer.uploader.ledger import Entry, Ledger
from importer.uploader.policy import Policy
from importer.uploader.subjects import Subject

_OTHER_VALUES = (Kind.VALUE, Kind.LATEST_VALUE)
_ZONE_GRAIN = 15 * 60 * 1000  # Every time zone's offset is a multiple of this.


class Round(IntEnum):
    PLAIN = auto()  # There is no run like it, or one that it carries on. By the end, all fingerprints are known.
    AGREEING = auto()  # Moves, twins, and files that show less than before.
    LAST = auto()  # Contradictions, copies and new look-alikes.


@dataclass(frozen=True)
class Claim:
    entry: Entry | None = None  # None for a new training.
    twins: tuple[Entry, ...] = ()  # Other runs of the same training.
    is_copy: bool = False  # Of the entry's training, which lies elsewhere.
    regrouped: bool = False  # Some of the entry's sources now belong to another training.


class Claims:
    def __init__(self, ledger: Ledger, holdings: Holdings, policy: Policy) -> None:
        self._ledger = ledger
        self._holdings = holdings
        self._policy = policy
        self._holders: Counter[Fingerprint] = Counter()  # How many of the trainings in hand have each.
        self._taken: set[Entry] = set()

    def keep(self, entry: Entry) -> None:
        """Reserve a run for a training that is not read this time."""
        self._taken.add(entry)
        self._holders.update(entry.fingerprints)

    def unclaimed(self) -> list[Entry]:
        return self._free(self._ledger.trainings.values())

    def claim(self, subject: Subject, round: Round) -> Claim | None:
        """None if it has to wait for a later round."""
        if round is Round.PLAIN:
            self._holders.update(subject.fingerprints)
        if rivals := self._free(self._ledger.at_same_place(subject.fingerprints)):
            claim = self._at_same_place(subject, rivals, round)
        else:
            claim = self._elsewhere(subject, round)
        if claim and claim.entry and not claim.is_copy:
            self._taken.update([claim.entry, *claim.twins])
        return claim

    def has_lost(self, subject: Subject, entry: Entry) -> bool:
        before = entry.record.extent
        if before is None or before.digest == subject.extent.digest:
            return False
        places = (each.place for each in entry.fingerprints)
        seen_whole = all(self._policy.covers(place) or not archive.exists(place) for place in places)
        return extents.has_lost(before, subject.extent, seen_whole)

    def remembered(self, subject: Subject, entry: Entry) -> set[Fingerprint]:
        """The run's other fingerprints that are still its own: not those that moved, or went to another training."""
        digests = {each.digest for each in subject.fingerprints}
        others = (each for each in entry.fingerprints - subject.fingerprints if each.digest and not self._holders[each])
        return {each for each in others if each.digest not in digests or not self._is_gone(each)}

    def _at_same_place(self, subject: Subject, rivals: list[Entry], round: Round) -> Claim | None:
        if round is Round.PLAIN:
            [entry, *others] = rivals
            plain = not others and not self.has_lost(subject, entry) and self._agrees(subject, entry)
            return Claim(entry) if plain else None
        agreeing = [entry for entry in rivals if self._agrees(subject, entry)]
        if not agreeing and round is not Round.LAST:
            return None
        likeliest = max(agreeing or rivals, key=lambda entry: self._fit(subject, entry))
        runs = [entry for entry in rivals if self._are_twins(subject, likeliest, entry, entry in agreeing)]
        replaced = {entry.run.tags.get(tags.SUPERSEDES) for entry in runs}
        [kept, *twins] = sorted(runs, key=lambda entry: (entry.run.id in replaced, entry.run.deleted, entry.undone))
        regrouped = any(self._holders[each] for each in kept.fingerprints - subject.fingerprints if each.digest)
        return Claim(kept, tuple(twins), regrouped=regrouped)

    def _elsewhere(self, subject: Subject, round: Round) -> Claim | None:
        alike = self._free(self._ledger.anywhere(subject.fingerprints, subject.extent))
        if not alike:
            return Claim()
        if round is Round.PLAIN:
            return None
        if round is Round.AGREEING:  # In a sweep that was moved, this finds each run without reading any.
            alike = [entry for entry in alike if self._fit(subject, entry)[0]]
        alike.sort(key=lambda entry: (entry.undone, entry.run.deleted))
        same = [entry for entry in alike if self._is_same_training(subject, entry)]
        if moved := next((entry for entry in same if self._has_moved(subject, entry)), None):
            return Claim(moved)
        if round is Round.AGREEING:
            return None
        original = next((entry for entry in same if self._adds_nothing(subject, entry)), None)
        return Claim(original, is_copy=original is not None)

    def _free(self, entries: Iterable[Entry]) -> list[Entry]:
        return [entry for entry in entries if entry not in self._taken]

    def _agrees(self, subject: Subject, entry: Entry) -> bool:
        """Whether some launch of the training gave every stored value that the files speak of."""
        differences = self._holdings.compare(subject.content, entry).differences
        return not any(difference.kind in _OTHER_VALUES for difference in differences)

    def _fit(self, subject: Subject, entry: Entry) -> tuple[bool, bool, int]:
        mark, before = entry.mark, entry.record.extent
        return (
            mark is not None
            and mark.until == content.last_step(subject.content.series)
            and content.vouches_for_points(mark, subject.content),
            before is not None and before.digest == subject.extent.digest,
            len(subject.fingerprints & entry.fingerprints),
        )

    def _are_twins(self, subject: Subject, one: Entry, other: Entry, other_agrees: bool) -> bool:
        """Look-alikes in a reused folder share fingerprints too, but then two trainings or other values show it."""
        shared = subject.fingerprints & other.fingerprints
        return one.identity == other.identity or (
            all(self._holders[each] == 1 for each in shared) and (other_agrees or not shared & one.fingerprints)
        )

    def _is_same_training(self, subject: Subject, entry: Entry) -> bool:
        if not self._fit(subject, entry)[0]:
            sketched = content.point_differences(subject.content, entry.run.tags, self._holdings.sketch(entry))
            if any(difference.kind in _OTHER_VALUES for difference in sketched):
                return False
        before = entry.record.extent
        relaunched = before is not None and subject.extent.launches != before.launches  # That can change a param.
        telling = _OTHER_VALUES if relaunched or self.has_lost(subject, entry) else (*_OTHER_VALUES, Kind.PARAM)
        comparison = self._holdings.compare(subject.content, entry)
        shares_none = content.count(comparison.new_points) == content.count(subject.content.series)
        return not (
            any(difference.kind in telling for difference in comparison.differences)
            or (shares_none and comparison.last_step is not None)
            or _ran_at_another_time(subject, entry)
        )

    def _has_moved(self, subject: Subject, entry: Entry) -> bool:
        digests = {each.digest for each in subject.fingerprints}
        return all(self._is_gone(each) for each in entry.fingerprints if each.digest in digests)

    def _is_gone(self, fingerprint: Fingerprint) -> bool:
        """In full view, a place also counts as gone when it holds something else, as after a log's rotation."""
        if self._policy.covers(fingerprint.place):
            return not self._holders[fingerprint]
        return not archive.exists(fingerprint.place)

    def _adds_nothing(self, subject: Subject, entry: Entry) -> bool:
        before = entry.record.extent
        if before is not None and before.digest == subject.extent.digest:
            return True
        return not self._holdings.compare(subject.content, entry).new_points


def _ran_at_another_time(subject: Subject, entry: Entry) -> bool:
    """Whether the same sources logged another start, and not just in another zone."""
    before = entry.record.extent
    return (
        before is not None
        and before.sources == subject.extent.sources
        and subject.content.times_logged
        and entry.run.tags.get(tags.TIME_SOURCE) != tags.ESTIMATED
        and (subject.training.started - entry.run.started) % _ZONE_GRAIN != 0
    )
