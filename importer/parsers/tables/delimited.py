"""CSV, with commas, semicolons or tabs, as programs write it and as spreadsheets save it."""

import csv
import io
import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from importer.errors import NotASourceError, SourceError
from importer.model import File, Source
from importer.parsers import launches, rows, vocabulary
from importer.parsers.base import MAX_DOCUMENT_BYTES, ParseOptions
from importer.parsers.rows import Cells
from importer.parsers.tables import decimals, reading
from importer.parsers.tables.table import Table, is_kept_as_written
from importer.parsers.text import Text

_SEPARATORS = ",;\t|"
_EMPTY = ["", "NA", "N/A", "n/a", "None", "null", "-"]
_TITLE_LINES = 30
_LINES_JUDGED = 20
_UNENDED = "its last cell may be half-written, and was left out; end the file with a line break if it is whole"


@dataclass(frozen=True, slots=True)
class _Header:
    line: int
    separator: str
    names: list[str]
    counter: str


def read(file: File, text: Text, options: ParseOptions) -> Source | None:
    header = _find_header(_lines(text.head))
    if header is None:
        if file.path.lower().endswith((".csv", ".tsv")):  # Else a log quoted in a data set would become a run.
            raise NotASourceError("is a table without a step or epoch column, or without rows")
        return None
    reading.check_columns(header.names)
    lines = _lines(text.whole(MAX_DOCUMENT_BYTES))[header.line :]
    table = Table()
    if lines[-1].strip(" \t\x1a" + header.separator) and not _is_whole(lines, header):
        lines[-1] = lines[-1].rpartition(header.separator)[0]
        table.notes.append(_UNENDED)
    marks = decimals.marks_of(lines, header.separator)
    if 3 * lines.count(lines[0]) > len(lines) > 6:  # Some writers repeat their header before every row.
        lines = [lines[0], *(line for line in lines if line != lines[0])]
    counter = header.counter.lower()
    starts = [number for number, line in enumerate(lines) if counter in line.lower() and _is_header(line, header)]
    launches.check_count(len(starts))
    for start, end in pairwise([*starts, len(lines)]):
        if start:
            table.headers[table.length] = {}
        _add(table, _cells(lines[start], header.separator), lines[start + 1 : end], header.separator, marks)
    return reading.read(file, "csv", table, options)


def _lines(text: str) -> list[str]:
    return text.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n").split("\n")


def _cells(line: str, separator: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:  # A cell of over 128 KiB.
        return []
    return [cell.strip().lstrip("#\ufeff").strip() for cell in cells]


def _find_header(lines: list[str]) -> _Header | None:
    """The first line that names a counter, above lines that mostly have a number there."""
    for number, line in enumerate(lines[:_TITLE_LINES]):
        for separator in filter(line.__contains__, _SEPARATORS):
            names = _cells(line, separator)
            for place, name in enumerate(names):
                if vocabulary.plain(name) in vocabulary.COUNTERS and _counts(
                    lines[number + 1 :], separator, place, name
                ):
                    return _Header(number, separator, names, name)
    return None


def _counts(lines: list[str], separator: str, place: int, name: str) -> bool:
    below = [cells for line in lines[: 10 * _LINES_JUDGED] if any(cells := _cells(line, separator))][:_LINES_JUDGED]
    written = [cells[place] if len(cells) > max(place, 1) else "?" for cells in below]
    counted = [bool(re.fullmatch(r"[-+]?\d[\d\s.,'/eE+-]*", cell)) for cell in written if cell not in ("", name)]
    return any(counted) and 2 * sum(counted) >= len(counted)


def _is_header(line: str, header: _Header) -> bool:
    return header.counter.lower() in _cells(line.lower(), header.separator)


def _is_whole(lines: list[str], header: _Header) -> bool:
    """Whether a last line without a line end is beyond doubt: a column of fixed width ends as it always does."""
    if lines[-1].rstrip(" ").endswith(header.separator) or (lines[-1].endswith('"') and lines[-1].count('"') % 2 == 0):
        return True
    shapes = {re.sub(r"\d", "0", line.rpartition(header.separator)[2]) for line in lines[1:][-_LINES_JUDGED:]}
    is_full = len(_cells(lines[-1], header.separator)) == len(header.names)
    return is_full and len(lines) > 4 and len(shapes) == 1 and re.search(r"[.,]000", shapes.pop()) is not None


def _add(table: Table, names: list[str], lines: list[str], separator: str, marks: decimals.Marks) -> None:
    import pandas as pd  # It takes a second, which only an archive with a CSV log should spend.

    rows.check_keys(len(names))
    named = _distinct(names)
    fitting = [line for line in lines if line.count(separator) < len(names) or _fits(line, separator, len(names))]
    if 2 * len(fitting) < len(lines):
        raise SourceError("has more cells in its rows than in its header; if it has decimal commas, save it with `;`")
    if too_long := len(lines) - len(fitting):
        table.notes.append(f"rows with more cells than the header were left out: {too_long:,}")
    is_exact_by_default = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
    exact: dict[str, Any] = {} if is_exact_by_default else {"float_precision": "round_trip"}
    try:
        frame = pd.read_csv(
            io.StringIO("\n".join([separator * (len(names) - 1), *fitting])),  # The first line sets the width.
            sep=separator,
            usecols=list(named),
            index_col=False,
            skipinitialspace=True,
            keep_default_na=False,  # An empty cell is no point, while `nan` is one.
            na_values=_EMPTY,
            decimal=marks.decimal,
            low_memory=False,
            **exact,
        ).dropna(how="all")
    except (ValueError, OverflowError) as error:
        raise SourceError(f"is broken CSV ({str(error).strip()}); mend or exclude it") from None
    cells, written = {}, {}
    for place, name in enumerate(named.values()):
        column = frame.iloc[:, place]
        filled = column.notna().to_numpy()
        values = column.to_numpy()
        if values.dtype == object:
            values = np.array([marks.number(cell) for cell in values], object)
        cells[name] = _numbers(values, filled)
        if not is_kept_as_written(name) and 0 < (odd := filled.sum() - len(cells[name][0])) <= len(cells[name][0]):
            table.notes.append(f"cells of `{name}` that are no number were left out: {odd:,}")
        if is_kept_as_written(name):
            written[name] = np.where(filled, values.astype(object), np.array(None)).tolist()
    table.add(len(frame), cells, cells, written)


def _fits(line: str, separator: str, width: int) -> bool:
    return not any(_cells(line, separator)[width:])


def _distinct(names: list[str]) -> dict[int, str]:
    """The named columns by place. A name that comes again is numbered, as pandas would."""
    seen: dict[str, int] = {}
    distinct = {}
    for place, name in enumerate(names):
        seen[name] = seen.get(name, -1) + 1
        if name and not name.startswith("Unnamed: "):
            distinct[place] = f"{name}.{seen[name]}" if seen[name] else name
    return distinct


def _numbers(values: np.ndarray, filled: np.ndarray) -> Cells:
    if values.dtype == object:
        values = np.array([rows.number(cell) for cell in values], object)
        filled = filled & np.not_equal(values, np.array(None))
    return np.flatnonzero(filled), values[filled].astype(np.float64)
