"""Whether a stored run can be a training's, judged by what the run holds."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cached_property

from importer.model import Series
from importer.uploader.mapping import content, tags
from importer.uploader.mapping.mapped_training import MappedTraining
from importer.uploader.matching.comparison import Difference, Kind, point_differences, vouches_for_points
from importer.uploader.matching.ledger import Entry
from importer.uploader.matching.stored_content import StoredContent

_OTHER_VALUES = (Kind.VALUE, Kind.LATEST_VALUE)
_OPENING_POINTS = 3  # A resume hardly ever goes back as far as these.
_ZONE_GRAIN = 15 * 60 * 1000  # Every time zone's offset is a multiple of this.


class Likeness:
    def __init__(self, mapped: MappedTraining, stored: StoredContent) -> None:
        self._mapped = mapped
        self._content = mapped.content
        self._stored = stored

    def has_same_points(self, entry: Entry) -> bool:
        """By the completion mark alone."""
        last = content.last_step(self._content.series)
        return bool(entry.mark and entry.mark.until == last and vouches_for_points(entry.mark, self._content))

    def has_same_files(self, entry: Entry) -> bool:
        return entry.record.extent is not None and entry.record.extent.digest == self._mapped.extent.digest

    def rank(self, entry: Entry) -> tuple[bool, bool, int]:
        shared = self._mapped.fingerprints & entry.fingerprints
        return self.has_same_points(entry), self.has_same_files(entry), len(shared)

    def agrees(self, entry: Entry) -> bool:
        """Whether some launch of the training gave every stored value that the files speak of."""
        return not _any_of(_OTHER_VALUES, self._stored.compare(self._content, entry).differences)

    def has_restarted(self, entry: Entry) -> bool:
        """Whether it parts from the run at once, as when a folder is wiped and used again with the same seed."""
        if (curve := self._curve) is None or self._mapped.training.steps_estimated:
            return False
        opening = content.until(self._content.series, int(curve.steps[:_OPENING_POINTS][-1]))
        return _any_of([Kind.VALUE], self._stored.compare(replace(self._content, series=opening), entry).differences)

    def is_same_training(self, entry: Entry, trust_params: bool) -> bool:
        """The stricter test, for a run that has none of its fingerprints at the same place."""
        if self._contradicts_sample(entry):
            return False
        comparison = self._stored.compare(self._content, entry)
        shares_none = content.count(comparison.new_points) == content.count(self._content.series)
        return not (
            _any_of([*_OTHER_VALUES, Kind.PARAM] if trust_params else _OTHER_VALUES, comparison.differences)
            or (shares_none and comparison.last_step is not None)
            or self._ran_at_another_time(entry)
        )

    def began_alike(self, entry: Entry) -> bool:
        """Whether its file only grew, and that changed the first point, as when a writer logs its first step again."""
        before = entry.record.extent
        if before is None or self._curve is None or self._mapped.extent.log_bytes <= before.log_bytes:
            return False
        if self._are_both_timed(entry):
            return self._mapped.training.started == entry.run.started
        starts = [theirs.steps[0] for key, theirs in entry.sample.items() if key in self._content.series]
        return self._curve.steps[0] in starts and not self._contradicts_sample(entry)

    def carries_on(self, entry: Entry) -> bool:
        """Whether its points begin just where those of an unfinished run end, as in a log that was emptied."""
        curve, end = self._curve, entry.mark.until if entry.mark else None
        if curve is None or end is None or (entry.record.extent and entry.record.extent.finished):
            return False
        first = int(curve.steps[0])
        interval = int(curve.steps[1]) - first if len(curve) > 1 else first // 4
        return end < first <= end + 2 * interval and first > 2 * interval

    def adds_nothing(self, entry: Entry) -> bool:
        return self.has_same_files(entry) or not self._stored.compare(self._content, entry).new_points

    @cached_property
    def _curve(self) -> Series | None:
        return self._content.series.get(content.curve_key(self._content.series) or "")

    def _contradicts_sample(self, entry: Entry) -> bool:
        return _any_of(_OTHER_VALUES, point_differences(self._content, entry.run.tags, entry.sample))

    def _are_both_timed(self, entry: Entry) -> bool:
        return self._content.times_logged and entry.run.tags.get(tags.TIME_SOURCE) != tags.ESTIMATED

    def _ran_at_another_time(self, entry: Entry) -> bool:
        """Whether the same sources logged another start, and not just in another zone."""
        before = entry.record.extent
        return (
            before is not None
            and before.sources == self._mapped.extent.sources
            and self._are_both_timed(entry)
            and (self._mapped.training.started - entry.run.started) % _ZONE_GRAIN != 0
        )


def _any_of(kinds: Collection[Kind], differences: Iterable[Difference]) -> bool:
    return any(difference.kind in kinds for difference in differences)
