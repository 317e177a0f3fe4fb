"""The rows of one dialect, from all of their shapes, in the order of the file."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from importer.model import Floats, Integers, Mask, Series
from importer.parsers.console.tape import POSITION, Shape, Tape
from importer.parsers.rows import NO_STEP, Cells, check_keys, in_logged_order, joined

Span = tuple[int, int]
"""From one index up to another."""


class Rows:
    def __init__(self, tape: Tape, dialect: str) -> None:
        self.tables = {shape: table for shape, table in tape.rows.items() if shape.dialect == dialect}
        positions = np.concatenate([np.empty(0), *(table[POSITION] for table in self.tables.values())])
        self.positions: Floats = np.sort(positions, kind="stable")
        self._numbers = {shape: self.positions.searchsorted(table[POSITION]) for shape, table in self.tables.items()}

    def __len__(self) -> int:
        return len(self.positions)

    def column(self, name: str) -> Floats:
        """NaN in the rows that lack it."""
        column = np.full(len(self), np.nan)
        for shape, table in self.tables.items():
            if name in table:
                column[self._numbers[shape]] = table[name]
        return column

    def of_shapes(self, shapes: Sequence[Shape]) -> Mask:
        mask = np.zeros(len(self), np.bool_)
        for shape in shapes:
            mask[self._numbers[shape]] = True
        return mask

    def cells(self, which: Integers) -> dict[str, Cells]:
        """The values of some rows, by key, with the rows numbered anew. A run of rows is not copied."""
        parts: dict[str, list[Cells]] = defaultdict(list)
        for shape, numbers in self._numbers.items() if len(which) else ():
            low, high = numbers.searchsorted([which[0], which[-1] + 1])
            renumbered = which.searchsorted(numbers[low:high])
            taken = which[renumbered] == numbers[low:high]
            kept = slice(None) if taken.all() else taken
            renumbered = renumbered[kept]
            for key in shape.keys if len(renumbered) else ():
                parts[key].append((renumbered, self.tables[shape][key][low:high][kept]))
        check_keys(len(parts))
        return in_logged_order({key: joined(pieces) for key, pieces in parts.items()})


def indices(spans: Sequence[Span]) -> Integers:
    return np.concatenate([np.empty(0, np.int64), *(np.arange(*span) for span in spans)])


def series_at(cells: Mapping[str, Cells], steps: Integers, times: Integers | None) -> dict[str, Series]:
    """Keys that were logged together share their columns of steps and times."""
    shared: dict[int, tuple[Mask | slice, Integers, Integers | None]] = {}
    series = {}
    for key, (rows, values) in cells.items():
        if id(rows) not in shared:
            stepped = steps[rows] != NO_STEP
            kept = slice(None) if stepped.all() else stepped
            shared[id(rows)] = kept, steps[rows][kept], None if times is None else times[rows][kept]
        kept, at, when = shared[id(rows)]
        if len(at):
            series[key] = Series.of(at, values[kept], when)
    return series


def filled_times(times: Floats, regular: Mask | None = None) -> Integers | None:
    """A row without a time gets one from its neighbours, unless most rows, or most of the regular ones, have none."""
    stamped = ~np.isnan(times)
    judged = stamped if regular is None else stamped[regular]
    if 2 * np.count_nonzero(judged) <= len(judged):
        return None
    return np.interp(np.arange(len(times)), np.flatnonzero(stamped), times[stamped]).astype(np.int64)
