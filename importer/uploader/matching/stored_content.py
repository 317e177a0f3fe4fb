"""What stored runs hold, asked of the server only where a completion mark cannot say."""

from collections.abc import Iterable

import numpy as np

from importer.model import Integers, Metrics
from importer.uploader.mapping import content
from importer.uploader.mapping.content import Content
from importer.uploader.matching.comparison import Comparison, compare, vouches_for_points
from importer.uploader.matching.ledger import Entry
from importer.uploader.stores import Store

_SKETCH_KEYS = 3
_SKETCH_POINTS = 16


class StoredContent:
    def __init__(self, store: Store, thorough: bool) -> None:
        self._store = store
        self._thorough = thorough
        self._histories: dict[Entry, Metrics] = {}
        self._params: dict[Entry, dict[str, str]] = {}
        self._sketches: dict[Entry, Metrics] = {}

    def compare(self, wanted: Content, entry: Entry) -> Comparison:
        points, params = self._in_doubt(wanted, entry)
        self._fetch([entry] * points, [entry] * params)
        history = self._histories[entry] if points else None
        return compare(wanted, entry.run.tags, history, self._params[entry] if params else None)

    def prefetch(self, pairs: Iterable[tuple[Content, Entry]]) -> None:
        """Read in one call what these comparisons will need."""
        doubts = [(entry, *self._in_doubt(wanted, entry)) for wanted, entry in pairs]
        self._fetch([entry for entry, points, _ in doubts if points], [entry for entry, _, params in doubts if params])

    def sketch(self, entry: Entry) -> Metrics:
        """A few points of the run, kept for good. They tell the runs of a sweep apart without reading each again."""
        if entry not in self._sketches:
            history = self._histories.get(entry) or self._store.histories([entry.run])[0]
            keys = sorted(history, key=lambda key: ("loss" not in key.lower(), -len(history[key])))[:_SKETCH_KEYS]
            self._sketches[entry] = {key: history[key][_spread(len(history[key]))] for key in keys}
        return self._sketches[entry]

    def forget(self) -> None:
        self._histories.clear()
        self._params.clear()

    def _in_doubt(self, wanted: Content, entry: Entry) -> tuple[bool, bool]:
        mark = None if self._thorough else entry.mark
        params_known = not wanted.params or (mark is not None and mark.params == content.params_digest(wanted.params))
        return not vouches_for_points(mark, wanted), not params_known

    def _fetch(self, for_points: list[Entry], for_params: list[Entry]) -> None:
        if unread := [entry for entry in for_points if entry not in self._histories]:
            self._histories.update(zip(unread, self._store.histories([entry.run for entry in unread]), strict=True))
        if unread := [entry for entry in for_params if entry not in self._params]:
            self._params.update(zip(unread, self._store.params([entry.run for entry in unread]), strict=True))


def _spread(length: int) -> Integers:
    return np.unique(np.geomspace(1, length, _SKETCH_POINTS).round().astype(np.int64)) - 1
