"""CSV, with commas, semicolons or tabs, as programs write it and as spreadsheets save it."""

import io
import re
from itertools import pairwise
from typing import Any

import numpy as np

from importer.errors import NotASourceError, SourceError
from importer.model import File, Source
from importer.parsers import launches, rows
from importer.parsers.base import MAX_DOCUMENT_BYTES, ParseOptions
from importer.parsers.rows import Cells
from importer.parsers.tables import decimals, headers, reading
from importer.parsers.tables.headers import Header
from importer.parsers.tables.table import Table, is_kept_as_written
from importer.parsers.text import Text

_EMPTY = ["", "NA", "N/A", "n/a", "None", "null", "-"]
_LINES_JUDGED = 20
_UNENDED = "the end of its last line may be half-written, and was left out; add a line break if it is whole"


def read(file: File, text: Text, options: ParseOptions) -> Source | None:
    is_named_as_table = file.path.lower().endswith((".csv", ".tsv"))
    lines = _lines(text.head)
    if header := headers.find(lines):
        reading.check_columns(header.names)
    is_too_wide_to_tell = is_named_as_table and text.has_more and len(lines) <= 2 and headers.candidates(lines)
    if text.has_more and (header or is_too_wide_to_tell):
        lines = _lines(text.whole(MAX_DOCUMENT_BYTES))
        header = headers.find(lines) or header
    if header:
        return reading.read(file, "csv", _table(lines[header.line :], header), options)
    if is_named_as_table:  # Else a log quoted in a data set would become a run.
        raise NotASourceError("is a table without a step or epoch column, or without rows")
    return None


def _lines(text: str) -> list[str]:
    return headers.with_epochs(text.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n").split("\n"))


def _table(lines: list[str], header: Header) -> Table:
    table, separator = Table(), header.separator
    if (sure := _beyond_doubt(lines, header)) != lines[-1]:
        lines[-1] = sure
        table.notes.append(_UNENDED)
    marks = decimals.marks_of(lines, separator)
    if 3 * lines.count(lines[0]) > len(lines) > 6:  # Some writers repeat their header before every row.
        lines = [lines[0], *(line for line in lines if line != lines[0])]
    starts = [number for number, line in enumerate(lines) if header.recurs_in(line)]
    launches.check_count(len(starts))
    for start, end in pairwise([*starts, len(lines)]):
        if start:
            table.headers[table.length] = {}
        _add(table, headers.cells(lines[start], separator), lines[start + 1 : end], separator, marks)
    return table


def _beyond_doubt(lines: list[str], header: Header) -> str:
    """What can be trusted of the last line, which has no line end."""
    last, separator = lines[-1], header.separator
    if not last.strip(" \t\x1a" + separator):
        return last
    if len(headers.cells(last, separator)) < len(header.names):
        return ""
    before, _, cell = last.rpartition(separator)
    endings = {re.sub(r"\d", "0", line.rpartition(separator)[2]).lstrip(" -0") for line in lines[1:][-_LINES_JUDGED:]}
    has_fixed_decimals = len(lines) > 4 and len(endings) == 1 and re.search(r"[.,]000", endings.pop())
    is_known_word = cell.strip().isalpha() and any(line.endswith(separator + cell) for line in lines[1:-1])
    if has_fixed_decimals or is_known_word or (last.endswith('"') and last.count('"') % 2 == 0):
        return last
    if is_kept_as_written(header.names[-1]):  # It says where the other cells belong.
        return ""
    return before if cell.strip() else last


def _add(table: Table, names: list[str], lines: list[str], separator: str, marks: decimals.Marks) -> None:
    import pandas as pd  # It takes a second, which only an archive with a CSV log should spend.

    rows.check_keys(len(names))
    named = _distinct(names)
    fitting = [line for line in lines if line.count(separator) < len(names) or _fits(line, separator, len(names))]
    if 2 * len(fitting) < len(lines):
        raise SourceError("has more cells in its rows than in its header; if it has decimal commas, save it with `;`")
    if too_long := len(lines) - len(fitting):
        table.notes.append(f"rows with more cells than the header were left out: {too_long:,}")
    # Earlier releases lose a float's last digit without this option, and later ones warn of it.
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
    return not any(headers.cells(line, separator)[width:])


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
