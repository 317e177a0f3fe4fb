"""Rows as a program wrote them -> series. The one rule for odd values lives here.

Numbers, NaN and infinities are kept, also when written as strings; booleans count as 0 and 1; a nested map gives keys
joined by dots. Nulls, lists and other text give no point. A step must be a whole number that fits 64 bits.
"""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from importer.errors import SourceError
from importer.model import Floats, Integers, Mask, Series
from importer.parsers.base import MAX_KEYS

Row: TypeAlias = Mapping[str, Any]
Cells: TypeAlias = tuple[Integers, Floats]
"""The values of one key in the order written, each with the number of its row."""

NO_STEP = int(np.iinfo(np.int64).min)


def number(value: object) -> float | None:
    if not isinstance(value, int | float | str):
        return None
    try:
        return float(value)
    except ValueError:
        return None
    except OverflowError:
        return math.inf if isinstance(value, int) and value > 0 else -math.inf


def whole_number(value: object) -> int | None:
    """A step or a count, written as `7`, `7.0`, `"7"` or `"1e+06"`."""
    exact = value if isinstance(value, int) else number(value)
    if exact is None or isinstance(value, bool) or not NO_STEP < exact < -NO_STEP or exact != int(exact):
        return None
    return int(exact)


def step_column(steps: Sequence[object] | Integers) -> Integers:
    """Steps as written, with NO_STEP for each that is none."""
    if isinstance(steps, np.ndarray):
        return steps
    try:
        return np.frombuffer(array("q", steps), np.int64)  # type: ignore[type-var]
    except (TypeError, OverflowError):
        return np.array([NO_STEP if (step := whole_number(each)) is None else step for each in steps], np.int64)


def columns(
    rows: Sequence[Row], steps: Sequence[object] | Integers, times: Sequence[int] | Integers | None = None
) -> dict[str, Series]:
    """A series per key, in the order first logged. A row without a usable step is left out."""
    return series_of(cells_of(rows), step_column(steps), None if times is None else np.asarray(times, np.int64))


def listed(key: str, values: Sequence[Any], steps: Sequence[object] | Integers) -> dict[str, Series]:
    """The series of one key that is given as a list."""
    return series_of(dict(numeric(key, np.arange(len(values)), values)), step_column(steps))


def series_of(cells: Mapping[str, Cells], steps: Integers, times: Integers | None = None) -> dict[str, Series]:
    stepped = steps != NO_STEP
    all_stepped = stepped.all()
    series = {}
    for key, (rows, values) in cells.items():
        if not all_stepped:
            kept = stepped[rows]
            rows, values = rows[kept], values[kept]
        if len(rows):
            series[key] = Series.of(steps[rows], values, None if times is None else times[rows])
    return series


def cells_of(rows: Sequence[Row]) -> dict[str, Cells]:
    # Logs have few shapes of row, and within a shape a column converts in one call.
    shapes: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for index, shape in enumerate(map(tuple, rows)):
        shapes[shape].append(index)
    pieces: dict[str, list[Cells]] = defaultdict(list)
    for shape, indices in shapes.items():
        written = zip(*[rows[index].values() for index in indices], strict=True)
        positions = np.array(indices, np.int64)
        for key, column in zip(shape, written, strict=True):
            for name, piece in numeric(key, positions, column):
                pieces[name].append(piece)
        check_keys(len(pieces))
    return in_logged_order({key: joined(parts) for key, parts in pieces.items()})


def check_keys(count: int) -> None:
    if count > MAX_KEYS:
        raise SourceError(f"has more than {MAX_KEYS:,} metric keys; exclude it")


def joined(parts: Sequence[Cells]) -> Cells:
    if len(parts) == 1:
        return parts[0]
    rows, values = np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])
    order = np.argsort(rows, kind="stable")
    return rows[order], values[order]


def only(cells: Cells, kept: Mask) -> Cells:
    return cells[0][kept], cells[1][kept]


def in_logged_order(cells: Mapping[str, Cells]) -> dict[str, Cells]:
    return dict(sorted(((key, each) for key, each in cells.items() if len(each[0])), key=lambda item: item[1][0][0]))


def numeric(key: str, rows: Integers, column: Sequence[Any]) -> Iterator[tuple[str, Cells]]:
    """The numbers in one column, and in the maps that it holds."""
    try:
        yield key, (rows, np.frombuffer(array("d", column)))
    except (TypeError, OverflowError):
        numbers = [number(value) for value in column]
        if kept := [index for index, value in enumerate(numbers) if value is not None]:
            yield key, (rows[kept], np.array([numbers[index] for index in kept], np.float64))
        if nested := [index for index, value in enumerate(column) if isinstance(value, dict)]:
            outer = rows[nested]
            for name, (inner, values) in cells_of([column[index] for index in nested]).items():
                yield f"{key}.{name}", (outer[inner], values)
