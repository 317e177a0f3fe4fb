"""JSON Lines: an object a line. Also the same rows as one JSON list."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import jiter

from importer.errors import NotASourceError, SourceError
from importer.model import File, Source
from importer.parsers import rows, vocabulary
from importer.parsers.base import HALF_WRITTEN, MAX_LINE_BYTES, MIB, ParseOptions
from importer.parsers.console import find_failure
from importer.parsers.rows import Row
from importer.parsers.tables import reading
from importer.parsers.tables.table import Table
from importer.parsers.text import Text

_ROWS_JUDGED = 100
_TAIL_LINES = 4000


def read(file: File, text: Text, options: ParseOptions) -> Source | None:
    head = first_rows(text)
    if not head or (len(head) == 1 and not _is_lone_row(head[0])):
        return None
    check(head[:_ROWS_JUDGED])
    table, unread, line_count = Table(), 0, 0
    after_last_row: list[bytes] = []
    for block in text.blocks():
        lines = _lines(block.utf8)
        if len(lines) == 1 and len(lines[0]) >= MAX_LINE_BYTES:
            raise SourceError(f"has a line longer than {MAX_LINE_BYTES // MIB} MiB; exclude it")
        decoded = [_decode(line) for line in lines]
        _add(table, [row for row in decoded if row is not None])
        ends_with = next((count for count, row in enumerate(reversed(decoded)) if row is not None), None)
        after_last_row = (
            (after_last_row + lines)[-_TAIL_LINES:] if ends_with is None else lines[len(lines) - ends_with :]
        )
        line_count += len(lines)
        if block.closed:
            unread += decoded.count(None)
        elif None in decoded:
            table.notes.append(HALF_WRITTEN)
    if unread:
        table.notes.append(f"lines that are no JSON object were left out: {unread:,}")
    source = reading.read(file, "jsonl", table, options)
    # Rows that were printed rather than written may end in a traceback.
    if after_last_row and (
        failure := find_failure(file.path, b"\n".join(after_last_row).decode(errors="replace") + "\n")
    ):
        source.traces[-1].failure = replace(failure, line=failure.line + line_count - len(after_last_row))
    return source


def read_list(file: File, document: list[Any], options: ParseOptions) -> Source:
    found = [row for row in document if isinstance(row, dict)]
    check(found[:_ROWS_JUDGED])
    table = Table()
    _add(table, found)
    return reading.read(file, "json", table, options)


def first_rows(text: Text) -> list[Row]:
    """The rows in a file's head, if most of its lines are rows."""
    if "{" not in text.head:
        return []
    lines = _lines(text.head.encode())
    whole = (line for line in lines if line.lstrip().startswith(b"{") and not line.rstrip().endswith(b","))
    found = [row for line in whole if (row := _decode(line)) is not None]
    return found if 2 * len(found) >= len(lines) else []


def _is_lone_row(row: Row) -> bool:
    """A log after its first write, as opposed to settings, results or a state on one line."""
    names = set(map(vocabulary.plain, row))
    is_flat = not any(isinstance(value, list | dict) for value in row.values())
    is_result = any(name.endswith("runtime") for name in names)
    is_counted = not names.isdisjoint(vocabulary.COUNTERS - {"epochs", "steps", "iterations", "iters", "batch"})
    numbers = [key for key, value in row.items() if isinstance(value, float)]
    return is_flat and is_counted and not is_result and "_step" not in row and any(map(vocabulary.is_loss, numbers))


def check(head: Sequence[Row]) -> None:
    """Refuse a data set by its first rows."""
    counted = [row for row in head if _is_counted(tuple(row))]
    if not counted:
        raise NotASourceError("is a table without a step or epoch column")
    common = [name for name in counted[-1] if 2 * sum(name in row for row in counted) > len(counted)]
    reading.check_columns(["step", *common, *filter(vocabulary.could_be_metric, rows.cells_of(head))])


def _is_counted(names: tuple[str, ...]) -> bool:
    return any(vocabulary.plain(name) in vocabulary.COUNTERS for name in names)


def _add(table: Table, added: Sequence[Row]) -> None:
    headers = {shape: _is_header(shape) for shape in set(map(tuple, added))}
    for is_header, run in groupby(added, lambda row: headers[tuple(row)]):
        if is_header:
            for row in run:
                table.headers[table.length] = {**table.headers.get(table.length, {}), **_settings(row)}
        else:
            table.add_rows(list(run))


def _is_header(names: tuple[str, ...]) -> bool:
    """What a program writes as it starts: its environment, seed or settings."""
    return any(name in names for name in ("env_info", "config", "args", "hparams")) and not any(
        vocabulary.is_loss(name) for name in names
    )


def _settings(header: Row) -> Row:
    nested = [value for value in header.values() if isinstance(value, dict)]
    plain = {key: value for key, value in header.items() if not isinstance(value, dict) and "\n" not in str(value)}
    return plain | {key: value for settings in nested for key, value in settings.items()}


def _lines(data: bytes) -> list[bytes]:
    return [line for line in data.replace(b"\0", b"\n").splitlines() if line.strip(b" \t\x1a")]


def _decode(line: bytes) -> Row | None:
    for attempt in _attempts(line):
        try:
            row = jiter.from_json(attempt)
        except ValueError:
            continue
        return row if isinstance(row, dict) else None
    return None


def _attempts(line: bytes) -> Iterator[bytes]:
    yield line
    line = line.decode(errors="replace").strip("\ufeff\x1a ,").encode()
    yield line
    # A writer that died in mid-line leaves the next launch's first row glued to the stump.
    if line.startswith(b'{"') and (opening := line[: line.find(b":") + 1]) and (start := line.rfind(opening)) > 0:
        yield line[start:]
