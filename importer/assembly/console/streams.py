"""Joining the two streams of one job: rows go to stdout, while bars and errors go to stderr."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from itertools import zip_longest

from importer.assembly import paths
from importer.assembly.console.dealing import dealt
from importer.model import Cause, Ending, Setup, Source, Trace
from importer.parsers.console.steps.placing import placed, plan_of

_STREAM = re.compile(
    r"(?:(?<=[/._-])(?:(?P<errors>stderr|errors?|err)|stdout|output|out|log|txt)(?=[/._-]|$)|(?<=\.)(?:(?P<grid>e)|o)(?=\d+$))"
)
_COMPRESSION = re.compile(f"{paths.COMPRESSION}$")


def join_streams(sources: Sequence[Source]) -> tuple[list[Source], dict[str, list[Source]]]:
    """The sources with each stderr folded into its stdout, and the stderr files by the path of their stdout."""
    by_stem: dict[str, tuple[list[Source], list[Source]]] = defaultdict(lambda: ([], []))
    for source in sources:
        if source.traces and _is_console(source):
            stem, is_errors = _stem(source.file.path)
            by_stem[stem][is_errors].append(source)
    joined: dict[str, Source | None] = {}
    absorbed: dict[str, list[Source]] = {}
    for outputs, errors in by_stem.values():
        if len(errors) == 1 and outputs:
            output = max(outputs, key=lambda source: (_has_rows(source), source.file.path.endswith("out")))
            main, other = (errors[0], output) if _has_rows(errors[0]) and not _has_rows(output) else (output, errors[0])
            if not _has_rows(other):
                joined[main.file.path], joined[other.file.path] = _joined(main, other), None
                absorbed[main.file.path] = [other]
    kept = (joined.get(source.file.path, source) for source in sources)
    return [source for source in kept if source], absorbed


def _is_console(source: Source) -> bool:
    return source.format.endswith("_log") or any(note.startswith("pattern ") for note in source.notes)


def _stem(path: str) -> tuple[str, bool]:
    """The path without the words that name a stream, in the file's name and its folder's, and whether one is stderr."""
    path = _COMPRESSION.sub("", path)
    cut = max(path.rfind("/", 0, max(path.rfind("/"), 0)), 0)
    name = path.rfind("/")
    own = list(_STREAM.finditer(path, name))
    # A folder called `output` is where a training writes. Only folders called `out` and `err` are split by stream.
    folder = re.sub(r"/(?:std)?(?:out|err)$", "/", path[cut:name])
    is_errors = any(found["errors"] or found["grid"] for found in own) or path[cut:name].endswith(("/err", "/stderr"))
    return path[:cut] + folder + re.sub(r"[._-]+", ".", _STREAM.sub("", path[name:])).rstrip("."), is_errors


def _has_rows(source: Source) -> bool:
    return any(trace.series or (trace.unplaced and trace.unplaced.rows) for trace in source.traces)


def _joined(main: Source, other: Source) -> Source:
    traces = tuple(_one_launch(ours, theirs) for ours, theirs in _pairs(main.traces, other.traces))
    trains = any(trace.began_training for trace in traces)
    kind = main.format if main.format != "console_log" else other.format
    return replace(main, traces=traces, format="trainer_log" if trains and kind == "console_log" else kind)


def _pairs(ours: Sequence[Trace], theirs: Sequence[Trace]) -> Iterator[tuple[Trace | None, Trace | None]]:
    """The launches of both streams in order. A stream has no trace of a launch that printed nothing to it."""
    if len(ours) == len(theirs):
        yield from zip(ours, theirs, strict=True)
        return
    if parts := dealt(ours, theirs):
        yield from zip(parts, theirs, strict=True)
        return
    waiting = list(theirs)
    for index, trace in enumerate(ours):
        spare = len(waiting) - (len(ours) - index)
        fitting = [at for at, each in enumerate(waiting[: max(spare, 0) + 1]) if _may_be_one(trace, each, spare)]
        if fitting:
            yield from zip_longest((), waiting[: fitting[0]])
            yield trace, waiting[fitting[0]]
            del waiting[: fitting[0] + 1]
        else:
            yield trace, None
    yield from zip_longest((), waiting)


def _may_be_one(ours: Trace, theirs: Trace, spare: int) -> bool:
    bar = theirs.unplaced.bar if theirs.unplaced else None
    losses = ours.unplaced.rows.get("loss") if ours.unplaced else None
    if bar and bar.reached:
        finished = ours.ending is Ending.FINISHED
        return (
            bool(ours.unplaced and ours.unplaced.rows)
            and len(losses or ()) <= (len(bar.redraws) or bar.reached)
            and not (finished and theirs.failure)
        )
    if losses and spare > 0:
        return False
    # An error alone belongs to a launch that did not finish.
    return spare >= 0 or ours.ending is not Ending.FINISHED


def _one_launch(ours: Trace | None, theirs: Trace | None) -> Trace:
    if not ours or not theirs:
        trace = ours or theirs
        assert trace
        return trace
    finished = Ending.FINISHED in (ours.ending, theirs.ending)
    failures = [each for each in (theirs.failure, ours.failure) if each and (each.while_saving or not finished)]
    times = [time for trace in (ours, theirs) for time in (trace.started, trace.ended) if time]
    timed = theirs if theirs.elapsed and not (ours.unplaced and ours.unplaced.bar) else ours
    trace = replace(
        ours,
        setup=_one_setup(ours.setup, theirs.setup),
        began_training=ours.began_training or theirs.began_training,
        resumed_checkpoint=ours.resumed_checkpoint or theirs.resumed_checkpoint,
        ending=Ending.FINISHED if finished else ours.ending,
        failure=min(failures, key=lambda each: each.cause is Cause.EXCEPTION, default=None),
        started=timed.started or ours.started or theirs.started,
        ended=max(times) if ours.ended or theirs.ended else None,
        elapsed=timed.elapsed,
        saves=tuple({save.step: save for save in (*theirs.saves, *ours.saves)}.values()),
    )
    return _with_bar(trace, theirs)


def _with_bar(trace: Trace, theirs: Trace) -> Trace:
    rows, other = trace.unplaced, theirs.unplaced
    if not rows or not other:
        return trace
    bar = rows.bar or other.bar
    began = trace.began_training or bool(bar and rows.rows)
    unplaced = replace(
        rows,
        bar=bar and replace(bar, proven=bar.proven or began),
        interval=rows.interval or other.interval,
        resumed_from=rows.resumed_from or other.resumed_from,
        asked_from=rows.asked_from or other.asked_from,
        restored=rows.restored or other.restored,
    )
    trace = replace(trace, unplaced=unplaced, began_training=began)
    saves = [theirs.resumed_from] if theirs.resumed_from else []
    return placed(trace, plan_of(trace.setup, unplaced), saves=saves) if began else trace


def _one_setup(ours: Setup, theirs: Setup) -> Setup:
    either = {each.name: getattr(ours, each.name) or getattr(theirs, each.name) for each in fields(Setup)}
    return replace(Setup(**either), params=theirs.params | ours.params)
