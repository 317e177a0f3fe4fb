"""A table as it is held between its file and its traces."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from importer.parsers import rows, vocabulary
from importer.parsers.rows import Cells, Row
from importer.parsers.vocabulary import plain

CLOCKS = ("elapsedtime",)
TOTALS = ("totalsteps", "maxsteps")
_KEPT_AS_WRITTEN = frozenset(
    vocabulary.STEPS
    + vocabulary.EPOCHS
    + vocabulary.TIMES
    + vocabulary.PHASES
    + vocabulary.RUNS
    + vocabulary.METRIC_NAMES
    + CLOCKS
    + TOTALS
)


def is_kept_as_written(name: str) -> bool:
    return plain(name) in _KEPT_AS_WRITTEN


@dataclass(slots=True)
class Table:
    """Numbers are held in arrays. Only the few columns that say where a row belongs are also held as written."""

    length: int = 0
    names: dict[str, None] = field(default_factory=dict)  # Of all columns, in order.
    headers: dict[int, Row] = field(default_factory=dict)  # What a program wrote as it started, by the next row.
    notes: list[str] = field(default_factory=list)
    _pieces: dict[str, list[Cells]] = field(default_factory=lambda: defaultdict(list))
    _written: dict[str, list[Any]] = field(default_factory=lambda: defaultdict(list))

    def add_rows(self, added: Sequence[Row]) -> None:
        names = {name: None for shape in dict.fromkeys(map(tuple, added)) for name in shape}
        written = {name: [row.get(name) for row in added] for name in names if is_kept_as_written(name)}
        self.add(len(added), names, rows.cells_of(added), written)

    def add(self, count: int, names: Iterable[str], cells: dict[str, Cells], written: dict[str, list[Any]]) -> None:
        """Append rows that are given by column, and numbered from 0."""
        self.names.update(dict.fromkeys(names))
        for key, (positions, values) in cells.items():
            self._pieces[key].append((positions + self.length, values))
        rows.check_keys(max(len(self.names), len(self._pieces)))
        for name, column in written.items():
            self.column(name).extend(column)
        self.length += count

    def cells(self) -> dict[str, Cells]:
        return rows.in_logged_order({key: rows.joined(parts) for key, parts in self._pieces.items()})

    def has_text(self) -> bool:
        """Whether some column holds no number, and does not say where its row belongs."""
        numeric = [key for key, parts in self._pieces.items() if any(len(positions) for positions, _ in parts)]
        others = self.names.keys() - numeric - {key.partition(".")[0] for key in numeric}  # Nested maps count too.
        return not all(map(is_kept_as_written, others))

    def find(self, plain_names: Iterable[str]) -> list[str]:
        """The columns that have one of some names, in the order of those."""
        return [name for wanted in plain_names for name in self._written if plain(name) == wanted]

    def column(self, name: str) -> list[Any]:
        """A cell for each row, with None where it is empty."""
        column = self._written[name]
        column.extend([None] * (self.length - len(column)))
        return column

    def labels(self, name: str) -> np.ndarray:
        """A column as text, which is empty where the cell is."""
        return np.array(["" if cell is None else str(cell).strip()[:250] for cell in self.column(name)], object)
