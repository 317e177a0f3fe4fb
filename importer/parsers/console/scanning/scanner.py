"""One pass over a window, which finds every table's cues at once and records what the lines around them say."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import chain

import hyperscan
import numpy as np

from importer.model import Integers
from importer.parsers.base import ParseOptions
from importer.parsers.console.knowledge.dialects import DIALECTS, TRAINER
from importer.parsers.console.knowledge.errors import SIGNATURES, TRACEBACK, UNUSUAL_EXCEPTION
from importer.parsers.console.knowledge.signs import RULES, Rule
from importer.parsers.console.scanning import bars, stamps
from importer.parsers.console.scanning.error_lines import closing_line, error_in
from importer.parsers.console.scanning.metric_lines import Columns, own_matches, read_lines, read_own_lines
from importer.parsers.console.scanning.windows import Window
from importer.parsers.console.tape import POSITION, Mark, Shape, Sign, Table, Tape
from importer.parsers.rows import check_keys
from importer.redaction import redact, redact_params

_LINES = [(dialect, line) for dialect in DIALECTS for line in dialect.lines]
_CUES = list(
    dict.fromkeys(
        chain(
            [bars.WIPE_CUE, *bars.BAR_CUES],
            *(line.cues for _, line in _LINES),
            *(rule.cues for rule in RULES),
            *(signature.cues for signature in SIGNATURES),
        )
    )
)
_MOODS = (Sign.FRAMEWORK, Sign.TRAINING, Sign.INFERENCE)  # A warning may repeat at every step. Few of them will do.
_FEW = 16
_MANY_MARKS = 5000  # In a log with more, only the errors at the ends of a block keep an excerpt.
_CLOCK_BYTES = 4096
_NOWHERE = np.empty(0, np.int64)

_matching = threading.Lock()  # A database has one scratch space.


class _Hits:
    """Where each cue ends, within the block."""

    def __init__(self, window: Window) -> None:
        self._window = window
        ends: dict[int, list[int]] = defaultdict(list)
        with _matching:
            block = window.data[window.start - 1 : window.stop + (not window.closed)]
            _database().scan(block, match_event_handler=lambda cue, _, end, __, ___: ends[cue].append(end))
        self._ends = {_CUES[cue]: np.array(found) + window.start - 2 for cue, found in ends.items()}

    def __bool__(self) -> bool:
        return bool(self._ends)

    def lines(self, cues: tuple[str, ...]) -> tuple[Integers, Integers]:
        """The starts and ends of the lines that hold any of some cues."""
        if not (found := [self._ends[cue] for cue in cues if cue in self._ends]):
            return _NOWHERE, _NOWHERE
        starts, ends = self._window.lines_at(np.sort(np.concatenate(found)))
        distinct = np.append(True, starts[1:] >= ends[:-1])
        return starts[distinct], ends[distinct]

    def each_line(self, cues: tuple[str, ...]) -> list[tuple[int, int]]:
        if self._ends.keys().isdisjoint(cues):
            return []
        starts, ends = self.lines(cues)
        return list(zip(starts.tolist(), ends.tolist(), strict=True))


def scan(window: Window, tape: Tape, options: ParseOptions) -> bool:
    """Whether the window is a last line of metrics that is only half written."""
    hits = _Hits(window)
    if not (hits or options.dialects or options.param_patterns or b"%|" in window.data or b"{'" in window.data):
        return False  # There is nothing to record.
    rows = tape.row_count
    row_ends = _record_rows(window, hits, tape, options)
    openings, _ = hits.lines(bars.BAR_CUES)
    marks = [
        *_clocks(window, openings, options),
        *_signs(window, hits, options),
        *_errors(window, hits, options, every_excerpt=len(tape.marks) < _MANY_MARKS),
        *_own_params(window, options),
    ]
    marks.sort(key=lambda mark: mark.position)
    tape.marks += marks
    wipes = bars.wiped_lines(window, *hits.lines((bars.WIPE_CUE,)))
    marked = np.array([mark.position - window.shift for mark in marks], np.int64)
    tape.bars.extend(bars.sample(window, row_ends, wipes, marked, openings))
    if window.closed or tape.row_count > rows:
        return False
    return len(row_ends) > 0 or b"{'" in window.data[window.start :]


def _record_rows(window: Window, hits: _Hits, tape: Tape, options: ParseOptions) -> Integers:
    taken = _NOWHERE
    shapes: dict[Shape, list[Columns]] = defaultdict(list)
    for dialect, line in _LINES:
        starts, ends = hits.lines(line.cues)
        if len(ends) and (free := ~np.isin(ends, taken) & ~window.rubbed_out(ends)).any():
            read, rows = read_lines(window, dialect, line, starts[free], ends[free], options.timezone)
            taken = np.concatenate((taken, read))
            for shape, columns in rows:
                shapes[shape].append(columns)
    for own in options.dialects:
        for shape, columns in read_own_lines(window, own, options.timezone):
            shapes[shape].append(columns)
    for shape, parts in shapes.items():
        if not window.closed and _may_be_cut(shape, tape):
            continue
        order = np.concatenate([part[POSITION] for part in parts]).argsort()
        columns = {name: np.concatenate([part[name] for part in parts])[order] for name in shape.columns}
        tape.rows.setdefault(shape, Table()).extend(columns)
    check_keys(len(tape.rows))
    return taken


def _may_be_cut(shape: Shape, tape: Tape) -> bool:
    """A last line without its end may lack keys, unless a brace closes it or the lines before it show it whole."""
    if shape.dialect == TRAINER.name or shape in tape.rows:
        return False
    earlier = [each for each in tape.rows if each.dialect == shape.dialect and each.keys]
    return not earlier or any(set(shape.keys) < set(each.keys) for each in earlier if each.line == shape.line)


def _signs(window: Window, hits: _Hits, options: ParseOptions) -> Iterator[Mark]:
    for rule in RULES:
        lines = hits.each_line(rule.cues)
        if rule.sign in _MOODS:
            lines = lines[:: len(lines) // (4 * _FEW) + 1]
        for start, end in lines:
            if mark := _mark(window, rule, start, end, options):
                yield mark


def _mark(window: Window, rule: Rule, start: int, end: int, options: ParseOptions) -> Mark | None:
    facts, params = {}, {}
    if rule.pattern:
        line = window.text(start, end).rstrip()
        if not (found := rule.pattern.search(line)):
            return None
        facts = {name: redact(value) for name, value in found.groupdict().items() if value}
        if rule.dump and not (params := redact_params(rule.dump(line[found.end() :], window.lines_after(end)))):
            return None
    # By the line's end, since it may be glued to a bar that came before it.
    return Mark(
        _position(window, end), rule.sign, facts, params, stamps.stamp_in(window.data, start, end, options.timezone)
    )


def _errors(window: Window, hits: _Hits, options: ParseOptions, every_excerpt: bool) -> Iterator[Mark]:
    candidates = defaultdict(list)
    for signature in SIGNATURES:
        for line in hits.each_line(signature.cues):
            candidates[line].append(signature)
    for _, end in hits.each_line((TRACEBACK,))[-_FEW:]:
        if closing := closing_line(window, end):
            candidates[closing].append(UNUSUAL_EXCEPTION)
    harmless: set[bytes] = set()  # A warning may repeat at every step.
    for index, (start, end) in enumerate(sorted(candidates)):
        if window.data[start:end] in harmless:
            continue
        at_an_end = min(index, len(candidates) - index) < _FEW
        excerpt = at_an_end or (every_excerpt and len(candidates) < _MANY_MARKS // 10)
        if error := error_in(window, start, end, candidates[start, end], excerpt):
            time = stamps.stamp_in(window.data, start, end, options.timezone)
            yield Mark(_position(window, end), Sign.ERROR, time=time, error=error)
        else:
            harmless.add(window.data[start:end])


def _clocks(window: Window, openings: Integers, options: ParseOptions) -> Iterator[Mark]:
    """The last time printed before a bar opens, from which its elapsed times count."""
    previous = 0
    for opening in openings[:_FEW].tolist():
        for start, end in _lines_before(window, opening, max(previous, opening - _CLOCK_BYTES)):
            if time := stamps.stamp_in(window.data, start, min(end, start + 64), options.timezone):
                yield Mark(max(_position(window, opening), window.place.position), Sign.CLOCK, time=time)
                break
        previous = opening


def _lines_before(window: Window, start: int, limit: int) -> Iterator[tuple[int, int]]:
    while start > max(limit, 1):
        end = start - 1
        start = window.data.rfind(b"\n", 0, end) + 1
        yield start, end


def _own_params(window: Window, options: ParseOptions) -> Iterator[Mark]:
    for pattern in options.param_patterns:
        for _, end, found in own_matches(window, pattern):
            params = {name: value.strip() for name, value in found.groupdict().items() if value}
            yield Mark(_position(window, end), Sign.PARAMS, params=redact_params(params))


def _position(window: Window, end: int) -> int:
    return min(end, window.stop) - 1 + window.shift


@cache
def _database() -> hyperscan.Database:
    database = hyperscan.Database()
    database.compile(expressions=[cue.encode() for cue in _CUES], ids=list(range(len(_CUES))), literal=True)
    return database
