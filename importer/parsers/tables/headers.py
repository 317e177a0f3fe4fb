"""Finding a CSV file's header, which tells its separator and that it counts steps."""

import csv
import re
from dataclasses import dataclass

from importer.parsers import vocabulary

_SEPARATORS = ",;\t|"
_TITLE_LINES = 30
_ROWS_JUDGED = 20
_COUNT = re.compile(r"[-+]?\d[\d\s.,'/eE+-]*")


@dataclass(frozen=True, slots=True)
class Header:
    line: int
    separator: str
    names: list[str]
    counter: str

    def recurs_in(self, line: str) -> bool:
        """A program that is started again writes its header again, perhaps with other columns."""
        counter, line = self.counter.lower(), line.lower()
        return counter in line and counter in cells(line, self.separator)


def cells(line: str, separator: str) -> list[str]:
    try:
        written = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:  # A cell of over 128 KiB.
        return []
    return [cell.strip().lstrip("#\ufeff").strip() for cell in written]


def find(lines: list[str]) -> Header | None:
    """The first line that names a counter, above lines that mostly have a number there."""
    return next((header for header in candidates(lines) if _counts(header, lines)), None)


def candidates(lines: list[str]) -> list[Header]:
    return [
        Header(number, separator, names, name)
        for number, separator, names in _splits(lines)
        for name in dict.fromkeys(names)
        if vocabulary.plain(name) in vocabulary.COUNTERS
    ]


def with_epochs(lines: list[str]) -> list[str]:
    """Keras's `history`, saved through pandas, has a row for each epoch but no column that says so."""
    for number, separator, names in _splits(lines):
        if {"loss", "val_loss"} <= set(names) and all(map(vocabulary.could_be_metric, filter(None, names))):
            header, rows = lines[number], [line for line in lines[number + 1 :] if line.strip(" " + separator)]
            ending = [] if lines[-1].strip() else [""]
            if not names[0]:  # The frame's index.
                return [f"epoch{separator}{header.partition(separator)[2]}", *rows, *ending]
            numbered = (f"{epoch}{separator}{row}" for epoch, row in enumerate(rows))
            return [f"epoch{separator}{header}", *numbered, *ending]
    return lines


def _splits(lines: list[str]) -> list[tuple[int, str, list[str]]]:
    """Each way to read one of the first lines as cells."""
    return [
        (number, separator, cells(line, separator))
        for number, line in enumerate(lines[:_TITLE_LINES])
        for separator in _SEPARATORS
        if separator in line
    ]


def _counts(header: Header, lines: list[str]) -> bool:
    place, start = header.names.index(header.counter), header.line + 1
    rows = [row for line in lines[start : start + 10 * _ROWS_JUDGED] if any(row := cells(line, header.separator))]
    written = [row[place] if len(row) > max(place, 1) else "?" for row in rows[:_ROWS_JUDGED]]
    counted = [bool(_COUNT.fullmatch(cell)) for cell in written if cell not in ("", header.counter)]
    return any(counted) and 2 * sum(counted) >= len(counted)
