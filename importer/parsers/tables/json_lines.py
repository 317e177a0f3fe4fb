"""JSON Lines: an object a line. Also the same rows as one JSON list."""

import re
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import jiter

from importer.errors import NotASourceError, SourceError
from importer.model import File, Source
from importer.parsers import params, rows, vocabulary
from importer.parsers.base import HALF_WRITTEN, MAX_LINE_BYTES, MIB, ParseOptions
from importer.parsers.console import find_failure
from importer.parsers.console.knowledge.prefixes import without_prefix
from importer.parsers.rows import Row
from importer.parsers.tables import reading
from importer.parsers.tables.table import Table
from importer.parsers.text import Text

_ROWS_JUDGED = 100
_TAIL_LINES = 4000
# The others also name a planned total or a batch size, as in a config.
_SURE_COUNTERS = vocabulary.COUNTERS - {"epochs", "steps", "iterations", "iters", "batch"}
_HEADER_KEYS = frozenset({"env_info", "config", "args", "hparams"})
_LONG_HEADER = '{"env_info":'  # mmcv's holds its whole config, and can outrun a file's head.
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")


def read(file: File, text: Text, options: ParseOptions) -> Source | None:
    if not (text.has_more and text.head.startswith(_LONG_HEADER)):
        head = _first_rows(text.head)
        if not head or (len(head) == 1 and not _is_lone_row(head[0])):
            return None
        check(head)
    table = Table()
    tail, lines_before_tail = _fill(table, text)
    source = reading.read(file, "jsonl", table, options)
    # Rows that were printed rather than written may end in a traceback.
    if tail and (failure := find_failure(file.path, "\n".join(tail) + "\n")):
        source.traces[-1].failure = replace(failure, line=lines_before_tail + failure.line)
    return source


def read_list(file: File, document: list[Any], options: ParseOptions) -> Source:
    found = [row for row in document if isinstance(row, dict)]
    check(found)
    table = Table()
    _add(table, found)
    return reading.read(file, "json", table, options)


def read_history(file: File, document: Row, options: ParseOptions) -> Source | None:
    """An object that holds such a list, perhaps beside its settings."""
    if not (history := history_in(document)):
        return None
    source = read_list(file, history, options)
    settings = _settings({key: value for key, value in document.items() if key in _HEADER_KEYS})
    for trace in source.traces:
        trace.setup.params |= params.setup_of(settings).params
    return source


def history_in(document: Row) -> list[Any]:
    """The one list in an object whose rows have a counter and a loss. A config's stages have no loss."""
    lists = [value for value in document.values() if isinstance(value, list) and value and isinstance(value[0], dict)]
    histories = [each for each in lists if _logs_a_loss(each[0])]
    return histories[0] if len(histories) == 1 else []


def _fill(table: Table, text: Text) -> tuple[list[str], int]:
    """Add a file's rows. Gives the lines after the last row, and how many came before those."""
    tail: deque[str] = deque(maxlen=_TAIL_LINES)
    unread = line_count = 0
    for block in text.blocks():
        lines = _lines(block.text)
        if len(lines) == 1 and len(block.utf8) >= MAX_LINE_BYTES:
            raise SourceError(f"has a line longer than {MAX_LINE_BYTES // MIB} MiB; exclude it")
        decoded = [_decode(line) for line in lines]
        found = {number: row for number, row in enumerate(decoded) if row is not None}
        if found:
            _add(table, list(found.values()))
            tail.clear()
        tail.extend(lines[max(found, default=-1) + 1 :])
        line_count += len(lines)
        if block.closed:
            unread += len(lines) - len(found)
        elif len(found) < len(lines):
            table.notes.append(HALF_WRITTEN)
    if unread:
        table.notes.append(f"lines that are no JSON object were left out: {unread:,}")
    return list(tail), line_count - len(tail)


def _first_rows(head: str) -> list[Row]:
    """The rows in a file's head, if most of its lines are rows, or it opens with a loss and goes on with others."""
    if "{" not in head:
        return []
    lines = _lines(head)
    decoded = [None if line.rstrip().endswith(",") else _decode(line) for line in lines]
    found = [row for row in decoded if row is not None]
    opens_with_losses = len(found) > 1 and decoded[0] is not None and all(map(_logs_a_loss, found[:2]))
    return found if 2 * len(found) >= len(lines) or opens_with_losses else []


def _logs_a_loss(row: Row) -> bool:
    losses = (key for key, value in row.items() if isinstance(value, float) and vocabulary.is_loss(key))
    is_counted = not _SURE_COUNTERS.isdisjoint(map(vocabulary.plain, row))
    return is_counted and not all(map(vocabulary.is_setting, losses))


def _is_lone_row(row: Row) -> bool:
    """A log after its first write, as opposed to settings, results or a state on one line."""
    is_flat = not any(isinstance(value, dict) for value in row.values()) and "log_history" not in row
    is_result = any(vocabulary.plain(name).endswith("runtime") for name in row)
    return is_flat and not is_result and "_step" not in row and _logs_a_loss(row)


def check(found: Sequence[Row]) -> None:
    """Refuse a data set by its first rows."""
    head = found[:_ROWS_JUDGED]
    counted = [row for row in head if _is_counted(tuple(row))]
    if not counted:
        raise NotASourceError("is a table without a step or epoch column")
    common = [name for name in counted[-1] if 2 * sum(name in row for row in counted) > len(counted)]
    reading.check_columns(["step", *common, *filter(vocabulary.could_be_metric, rows.cells_of(head))])


def _is_counted(names: tuple[str, ...]) -> bool:
    return any(vocabulary.plain(name) in vocabulary.COUNTERS for name in names)


def _add(table: Table, added: Sequence[Row]) -> None:
    for is_header, run in groupby(added, _is_header):
        if is_header:
            for row in run:
                table.headers[table.length] = {**table.headers.get(table.length, {}), **_settings(row)}
        else:
            table.add_rows(list(run))


def _is_header(row: Row) -> bool:
    """What a program writes as it starts: its environment, seed or settings."""
    if _HEADER_KEYS.isdisjoint(row):
        return False
    is_point = _is_counted(tuple(row)) and not any(isinstance(row.get(key), dict) for key in _HEADER_KEYS)
    return "env_info" in row or not (is_point or any(map(vocabulary.is_loss, row)))


def _settings(header: Row) -> Row:
    nested = [value for value in header.values() if isinstance(value, dict)]
    plain = {key: value for key, value in header.items() if not isinstance(value, dict) and "\n" not in str(value)}
    return plain | {key: value for settings in nested for key, value in settings.items()}


def _lines(text: str) -> list[str]:
    return [line for line in text.replace("\0", "\n").replace("\r", "\n").split("\n") if line.strip(" \t\x1a")]


def _decode(line: str) -> Row | None:
    row = _object(line)
    return _object(_mended(line)) if row is None and "{" in line else row


def _object(line: str) -> Row | None:
    try:
        row = jiter.from_json(line.encode())
    except ValueError:
        return None
    return row if isinstance(row, dict) else None


def _mended(line: str) -> str:
    """A row without what a terminal or a launcher put around it."""
    line = without_prefix(_COLOURS.sub("", line)).strip("\ufeff\x1a ,")
    # A writer that died in mid-line leaves the next launch's first row glued to the stump.
    is_glued = line.startswith('{"') and _object(line) is None
    return line[max(line.rfind(line[: line.find(":") + 1]), 0) :] if is_glued else line
