"""Each checkpoint's state repeats the history so far, so forty of them are twenty times the work of the last.

Where one history's text begins the other's, only the difference is decoded. The result is the same either way.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jiter
import numpy as np

from importer.model import Integers, Series
from importer.parsers import rows
from importer.parsers.base import MIB

# As the Trainer indents it. JSON's strings hold no line ends, so these are never inside one.
_OPENING = re.compile(rb'\n  "log_history": \[(?=(?P<line_end>\r?\n))')
_ENTRY_END = b"\n    }"
_WORTH_KEEPING = range(16 << 10, 64 * MIB)


@dataclass(frozen=True, eq=False)
class History:
    """The entries of a `log_history`, in columns."""

    steps: Integers
    cells: dict[str, rows.Cells]

    @classmethod
    def of(cls, entries: list[Any]) -> "History":
        entries = [entry for entry in entries if isinstance(entry, dict)]
        return cls(rows.step_column([entry.get("step") for entry in entries]), rows.cells_of(entries))

    def first(self, count: int) -> "History":
        kept = {key: int(numbers.searchsorted(count)) for key, (numbers, _) in self.cells.items()}
        cells = {key: (self.cells[key][0][:n], self.cells[key][1][:n]) for key, n in kept.items() if n}
        return History(self.steps[:count], cells)

    def followed_by(self, later: "History") -> "History":
        cells = dict(self.cells)
        for key, (numbers, values) in later.cells.items():
            moved = numbers + len(self.steps), values
            cells[key] = rows.joined([cells[key], moved]) if key in cells else moved
        rows.check_keys(len(cells))
        return History(np.concatenate([self.steps, later.steps]), cells)

    def series(self) -> dict[str, Series]:
        return rows.series_of({key: cells for key, cells in self.cells.items() if key != "step"}, self.steps)


@dataclass(frozen=True)
class _Known:
    text: bytes
    history: History

    @cached_property
    def counts(self) -> dict[int, int]:
        """How many entries lie before each offset where one ends."""
        ends = [found.end() for found in re.finditer(_ENTRY_END, self.text)]
        return {end: count for count, end in enumerate(ends, 1)} if len(ends) == len(self.history.steps) else {}


_longest = _Known(b"", History.of([]))  # Of the training that was read last.


def decode(data: bytes) -> Any:
    """A JSON value, in which a long `log_history` may already be a History."""
    opening = _OPENING.search(data, 0, _WORTH_KEEPING.start)
    start = opening.end() if opening else 0
    end = data.rfind(_ENTRY_END + opening["line_end"] + b"  ]") + len(_ENTRY_END) if opening else 0
    if end - start in _WORTH_KEEPING:
        with suppress(ValueError):  # Decoding it whole tells what is wrong, and where.
            document = _json(data[:start] + b"null" + data[end:])
            if isinstance(document, dict) and document.get("log_history") == [None]:
                return document | {"log_history": _history(data[start:end])}
    return _json(data)


def _history(text: bytes) -> History:
    global _longest
    known = _longest
    if known.text.startswith(text) and len(text) in known.counts:
        return known.history.first(known.counts[len(text)])
    if known.text and text.startswith(known.text + b","):
        history = known.history.followed_by(History.of(_json(b"[%b]" % text[len(known.text) + 1 :])))
    else:
        history = History.of(_json(b"[%b]" % text))
    _longest = _Known(text, history)
    return history


def _json(data: bytes) -> Any:
    return jiter.from_json(data, cache_mode="keys")
