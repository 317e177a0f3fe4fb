"""A console log -> a trace for each launch in it."""

import io
import re
from dataclasses import dataclass, replace

import numpy as np

from importer.errors import NotASourceError
from importer.model import Ending, Failure, File, Source, Trace
from importer.parsers.base import HALF_WRITTEN, Bookmark, Parsed, ParseOptions
from importer.parsers.console.knowledge.dialects import TRAINER
from importer.parsers.console.launches.counting import Counted, main_rows
from importer.parsers.console.launches.cutting import Launch, cut
from importer.parsers.console.launches.record import Record
from importer.parsers.console.launches.traces import trace_of
from importer.parsers.console.launches.training_bars import training_tracks
from importer.parsers.console.rows import Rows, filled_times, series_at
from importer.parsers.console.scanning.scanner import scan
from importer.parsers.console.scanning.windows import Place, windows
from importer.parsers.console.tape import STEP, TIME, Sign, Tape
from importer.parsers.rows import step_column
from importer.parsers.text import Text

_BOOKMARK_BYTES = 2 << 20  # A shorter log is read again sooner than its bookmark is stored and loaded.
_NO_OUTPUT = "holds no training output"
# Code and documents quote logs, and nothing in the quoted lines tells them from the real thing.
_QUOTING = re.compile(
    r"\.(?:py[ixw]?|ipynb|md|mdx|rst|html?|tex|[jt]sx?|c|cc|cpp|cu|h|hpp|go|rs|java|sh|sbatch|patch|diff|pot?)(?:\.(?:gz|bz2|xz|zst))?$"
    r"|/(?:METADATA|PKG-INFO|README[^/]*|CHANGE(?:LOG|S)[^/]*)$",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class _Bookmark:
    place: Place
    tape: Tape  # It may go on past the place.


def parse_console(file: File, text: Text, options: ParseOptions, bookmark: Bookmark | None = None) -> Parsed:
    if _QUOTING.search(file.path):
        raise NotASourceError("is source code or a document")
    place, tape = Place(), Tape()
    if isinstance(bookmark, _Bookmark):
        place, tape = bookmark.place, bookmark.tape.before(bookmark.place.position)
    settled, torn = True, False
    for window in windows(text.blocks(place.offset), place):
        if settled:
            place, settled = window.place, window.settled
        torn = scan(window, tape, options)
    source = _source(file, tape, options)
    source = replace(source, notes=(*source.notes, HALF_WRITTEN)) if torn else source
    return Parsed(source, _Bookmark(place.redacted(), tape) if place.offset >= _BOOKMARK_BYTES else None)


def find_failure(path: str, text: str) -> Failure | None:
    """What ended the last launch in some captured output."""
    tape, options = Tape(), ParseOptions()
    for window in windows(Text(io.BytesIO(text.encode(errors="replace") + b"\n")).blocks(), Place()):
        scan(window, tape, options)
    traces = [trace for _, trace in _traces(tape, main_rows(tape, options), path)]
    return traces[-1].failure if traces else None


def _source(file: File, tape: Tape, options: ParseOptions) -> Source:
    if not (tape.rows or tape.bars or tape.marks):  # As in a dataset's million captions.
        raise NotASourceError(_NO_OUTPUT)
    counted = main_rows(tape, options)
    told = _traces(tape, counted, file.path)
    notes = []
    for own in options.dialects:
        if rows := Rows(tape, own.name):
            keys = dict.fromkeys(key for shape in rows.tables for key in shape.keys)
            notes.append(f"pattern {own.name} matched {len(rows):,} lines: {', '.join(keys)}")
            if own.name != counted.dialect.name:
                told = _with_own_rows(told, rows)
    traces = tuple(_worth_telling(told))
    if not traces:
        evaluates = any(mark.sign is Sign.INFERENCE for mark in tape.marks) or counted.kept.any()
        raise NotASourceError("holds only an evaluation or a prediction" if evaluates else _NO_OUTPUT)
    picked = {name for pattern in options.param_patterns for name in pattern.groupindex}
    if found := sorted(picked & {key for trace in traces for key in trace.setup.params}):
        notes.append(f"param patterns matched: {', '.join(found)}")
    return Source(file, _format(counted, traces), traces, notes=tuple(notes))


def _traces(tape: Tape, counted: Counted, path: str) -> list[tuple[Launch, Trace]]:
    tracks = training_tracks(tape, counted) if counted.dialect is TRAINER else []
    told: list[tuple[Launch, Trace]] = []
    saves: set[int] = set()
    for launch in cut(tape, counted, tracks):
        trace = trace_of(Record(launch, counted, tape.bars), path, saves)
        saves.update(save.step for save in trace.saves)
        told.append((launch, trace))
    return told


def _worth_telling(told: list[tuple[Launch, Trace]]) -> list[Trace]:
    """A launch that never began to train is kept if it may belong to a training: any script can fail."""
    trains = any(trace.began_training for _, trace in told)
    kept: list[Trace] = []
    alive = -1.0
    for launch, trace in told:
        if (
            not launch.stepped
            and not launch.track
            and launch.start < alive
            and not trace.failure
            and not launch.shows(Sign.SHELL)
        ):
            continue  # The start of the running launch, as a slower rank printed it.
        alive = max(alive, launch.active)
        if trace.began_training or launch.track:
            kept.append(trace)
        elif not launch.shows(Sign.INFERENCE) or launch.shows(Sign.TRAINING):
            after_the_end = bool(kept) and kept[-1].ending is Ending.FINISHED and not trace.resumed
            if not after_the_end and _may_belong(launch, trace, trains):
                kept.append(trace)
    return kept


def _may_belong(launch: Launch, trace: Trace, trains: bool) -> bool:
    if trains:
        return bool(trace.failure) or launch.shows(Sign.SHELL)
    rows = bool(trace.unplaced and trace.unplaced.rows)
    names_one = trace.resumed or (
        trace.setup.output_dir and (trace.failure or launch.shows(Sign.ARGUMENTS, Sign.COMMAND))
    )
    scheduled = trace.setup.job_id or (trace.failure and trace.failure.message.startswith(("slurmstepd", "srun")))
    return bool(
        rows or names_one or (trace.failure and (scheduled or launch.shows(Sign.FRAMEWORK, Sign.TRAINING, Sign.SHELL)))
    )


def _with_own_rows(told: list[tuple[Launch, Trace]], rows: Rows) -> list[tuple[Launch, Trace]]:
    """A user's pattern adds its metrics to the launch in whose part of the log it matched."""
    stepped = [index for index, (launch, _) in enumerate(told) if launch.stepped]
    owners = np.maximum(np.searchsorted([told[index][0].start for index in stepped], rows.positions, "right") - 1, 0)
    steps, times = step_column(rows.column(STEP).tolist()), rows.column(TIME)
    told = list(told)
    for owner, index in enumerate(stepped):
        launch, trace = told[index]
        which = np.flatnonzero(owners == owner)
        series = series_at(rows.cells(which), steps[which], filled_times(times[which]))
        told[index] = launch, replace(trace, series={**series, **trace.series})
    return told


def _format(counted: Counted, traces: tuple[Trace, ...]) -> str:
    if not any(trace.began_training for trace in traces):
        return "console_log"
    return (
        "megatron_log"
        if counted.dialect is TRAINER and not any(trace.unplaced for trace in traces if trace.began_training)
        else counted.dialect.name
    )
