"""What stored runs hold, asked of the server only where a completion mark cannot say."""

from collections.abc import Iterable

from importer.model import Metrics
from importer.uploader.mapping import content
from importer.uploader.mapping.content import Content
from importer.uploader.matching.comparison import Comparison, compare, vouches_for_points
from importer.uploader.matching.ledger import Entry
from importer.uploader.stores import Store


class StoredContent:
    def __init__(self, store: Store, thorough: bool) -> None:
        self._store = store
        self._thorough = thorough
        self._histories: dict[Entry, Metrics] = {}
        self._params: dict[Entry, dict[str, str]] = {}

    def compare(self, wanted: Content, entry: Entry) -> Comparison:
        points, params = self._in_doubt(wanted, entry)
        self._fetch([entry] * points, [entry] * params)
        history = self._histories[entry] if points else None
        return compare(wanted, entry.run.tags, history, self._params[entry] if params else None)

    def prefetch(self, pairs: Iterable[tuple[Content, Entry]]) -> None:
        """Read in one call what these comparisons will need."""
        doubts = [(entry, *self._in_doubt(wanted, entry)) for wanted, entry in pairs]
        self._fetch([entry for entry, points, _ in doubts if points], [entry for entry, _, params in doubts if params])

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
