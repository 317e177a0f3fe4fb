"""What `inspect` prints: all of it, a fact a line, so that it can be paged and searched."""

import os
from collections import defaultdict
from collections.abc import Iterator

from importer.cli.terminal import Line, Piece, out
from importer.cli.views.parts import census, ending, left_out, short
from importer.pipeline.results import Inspection
from importer.story import FileSummary, LaunchSummary, Summary, wording

_LABEL_WIDTH = 14


def inspected(inspection: Inspection) -> None:
    for training in sorted(inspection.trainings, key=lambda training: (training.path, training.started)):
        out.wrapped(_training(training), indent=_LABEL_WIDTH + 2)
    out.wrapped(left_out(inspection.omissions))
    out.line((census(inspection.trainings), "bold"))


def _training(training: Summary) -> Iterator[Line]:
    steps = wording.progress(training.last_step, training.planned_steps)
    where = f", at step {steps}" if steps else ", before its first step"
    yield [(training.name, "bold"), "  ", ending(training.outcome, training.trouble), where]
    yield [_label("path"), short(training.path)]
    for label, text in training.facts.items():
        yield [_label(label), text]
    for launch in training.launches:
        if len(training.launches) > 1 or launch.failure:
            yield from _launch(launch)
    yield from _files(training)
    yield []


def _launch(launch: LaunchSummary) -> Iterator[Line]:
    yield [_label(f"launch {launch.number}"), ending(launch.outcome, launch.trouble), f"; {launch.course}"]
    if launch.failure_message:
        yield [_label(""), (f"  {launch.failure_message}", "dim")]


def _files(training: Summary) -> Iterator[Line]:
    """Under the reason for which they belong to it."""
    by_reason: dict[str, list[FileSummary]] = defaultdict(list)
    for file in training.files:
        by_reason[file.reason].append(file)
    names = training.file_names(os.getcwd())
    for index, (reason, files) in enumerate(by_reason.items()):
        yield [_label("" if index else "files"), f"{reason}:"]
        for file in files:
            yield [_label(""), f"  {names[file]}", (f" ({file.format})", "dim")]
            yield from ([_label(""), (f"    {note}", "dim")] for note in file.notes)


def _label(label: str) -> Piece:
    return f"  {label}".ljust(_LABEL_WIDTH), "dim"
