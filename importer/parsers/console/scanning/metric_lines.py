"""Recording the lines that hold metrics, in a built-in dialect or a user's own."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import tzinfo
from functools import cache
from itertools import repeat

import numpy as np

from importer.model import Floats, Integers
from importer.parsers import base
from importer.parsers.console.knowledge.dialects import Dialect, Line
from importer.parsers.console.knowledge.prefixes import without_prefix
from importer.parsers.console.scanning import stamps
from importer.parsers.console.scanning.values import batches
from importer.parsers.console.scanning.windows import Window
from importer.parsers.console.tape import BATCHES, POSITION, SECONDS, STEP, TIME, TOTAL, WRITER, Shape
from importer.parsers.rows import number

Columns = dict[str, Floats]

_COUNTERS = {"step": STEP, "total": TOTAL, "seconds": SECONDS, "batches": BATCHES}
_WRITER = re.compile(rb"\[(?:rank|default)(\d+)\]|^ *(\d+): ", re.MULTILINE)
_SHORTEST_PREFIX = 3


def read_lines(
    window: Window, dialect: Dialect, line: Line, starts: Integers, ends: Integers, zone: tzinfo | None
) -> tuple[Integers, list[tuple[Shape, Columns]]]:
    """Of the lines given, the ends of those that are such a line, and their rows."""
    searched = list(map(_compiled(line.pattern).search, repeat(window.data), starts.tolist(), ends.tolist()))
    if line.not_after:
        foreign = _compiled(line.not_after).search
        searched = [None if not each or foreign(window.data, each.pos, each.start()) else each for each in searched]
    matched = np.fromiter(map(bool, searched), np.bool_, len(searched))
    found = list(filter(None, searched))
    if not found:
        return ends[:0], []
    begins = np.fromiter(map(re.Match.start, found), np.int64, len(found))
    about = {POSITION: (begins + window.shift).astype(np.float64)}
    about |= _prefixes(window, starts[matched], begins, zone)
    for group in _COUNTERS.keys() & found[0].re.groupindex.keys():
        about[_COUNTERS[group]] = np.array([float(each[group] or "nan") for each in found])
    index = dialect.lines.index(line)
    if not line.pairs:
        return ends[matched], [(Shape(dialect.name, index, tuple(sorted(about))), about)]
    rows = []
    for label, which in _by_label(found).items():
        bodies = [found[each]["body"] for each in which.tolist()]
        for batch in batches(bodies, line.pairs):
            columns = {name: column[which][batch.which] for name, column in sorted(about.items())}
            columns |= zip((_spelled(key, line, label) for key in batch.keys), batch.values.T, strict=True)
            rows.append((Shape(dialect.name, index, tuple(columns), bodies[batch.which[0]].endswith(b"'")), columns))
    return ends[matched], rows


def read_own_lines(window: Window, dialect: base.Dialect, zone: tzinfo | None) -> Iterator[tuple[Shape, Columns]]:
    """Each named group of a user's pattern is a metric, but for `step` (else `epoch`) and `total`."""
    counter = "step" if "step" in dialect.pattern.groupindex else "epoch"
    names = {counter: STEP, "total": TOTAL}
    shapes: dict[tuple[str, ...], list[list[float]]] = defaultdict(list)
    for start, end, found in own_matches(window, dialect.pattern):
        row = {POSITION: float(start + window.shift)}
        if time := stamps.stamp_in(window.data, start, end, zone):
            row[TIME] = time
        for group, text in found.groupdict().items():
            if text and (value := number(re.sub(r"(?<=\d),(?=\d{3}\b)", "", text))) is not None:
                row[names.get(group, group)] = value
        shapes[tuple(row)].append(list(row.values()))
    for columns, rows in shapes.items():
        yield Shape(dialect.name, -1, columns), dict(zip(columns, np.array(rows).T, strict=True))


def own_matches(window: Window, pattern: re.Pattern[str]) -> Iterator[tuple[int, int, re.Match[str]]]:
    """A user's pattern is searched for in each line, and in what follows a log collector's prefix."""
    start = window.start
    for line in window.data[window.start : window.stop].split(b"\n"):
        if line and (found := _search_own(pattern, line.decode(errors="replace"))):
            yield start, start + len(line), found
        start += len(line) + 1


def _search_own(pattern: re.Pattern[str], line: str) -> re.Match[str] | None:
    return pattern.search(line) or (pattern.search(without_prefix(line)) if pattern.pattern[:1] == "^" else None)


def _prefixes(window: Window, starts: Integers, begins: Integers, zone: tzinfo | None) -> Columns:
    """The time and the rank that stand before each row, where any row has them."""
    columns: Columns = {}
    prefixed = np.flatnonzero(begins - starts >= _SHORTEST_PREFIX)
    bounds = starts[prefixed].tolist(), np.minimum(begins, starts + stamps.PREFIX_BYTES)[prefixed].tolist()
    if not np.isnan(times := stamps.stamps_in(window.data, *bounds, zone)).all():
        columns[TIME] = np.full(len(starts), np.nan)
        columns[TIME][prefixed] = times
    if any(ranks := list(map(_WRITER.search, repeat(window.data), *bounds))):
        columns[WRITER] = np.full(len(starts), np.nan)
        columns[WRITER][prefixed] = [float(found[1] or found[2]) if found else np.nan for found in ranks]
    return columns


def _by_label(found: list[re.Match[bytes]]) -> dict[str, Integers]:
    if "label" not in found[0].re.groupindex:
        return {"": np.arange(len(found))}
    labels = np.array([each["label"].decode(errors="replace") for each in found])
    return {label: np.flatnonzero(labels == label) for label in dict.fromkeys(labels.tolist())}


def _spelled(key: str, line: Line, label: str) -> str:
    if line.step_key and re.fullmatch(line.step_key, key):
        return STEP
    for pattern, replacement in line.rename:
        key = re.sub(pattern, replacement.format(label=label.replace("\\", "/")), key)
    return key


@cache
def _compiled(pattern: str) -> re.Pattern[bytes]:
    return re.compile(pattern.encode(), re.MULTILINE)
