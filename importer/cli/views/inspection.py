"""What `inspect` prints: all of it, a fact a line, so that it can be paged and searched."""

import os
from collections.abc import Iterator

from importer.cli.terminal import Line, out
from importer.cli.views.parts import census, ending, left_out, short
from importer.pipeline.results import Inspection
from importer.story import LaunchSummary, Summary, wording

_WIDEST_NAME = 48  # A longer one does not push the reasons of the others aside.


def inspected(inspection: Inspection) -> None:
    for training in sorted(inspection.trainings, key=lambda training: (training.path, training.started)):
        out.lines(_training(training))
    out.lines(left_out(inspection.omissions))
    out.line((census(inspection.trainings), "bold"))


def _training(training: Summary) -> Iterator[Line]:
    steps = wording.progress(training.last_step, training.planned_steps)
    where = f", at step {steps}" if steps else ", before its first step"
    yield [(training.name, "bold"), "  ", ending(training.outcome, training.failure), where]
    yield [_label("path"), short(training.path)]
    yield from ([_label(label), text] for label, text in training.facts.items())
    for launch in training.launches:
        if len(training.launches) > 1 or launch.failure:
            yield from _launch(launch)
    yield from _files(training)
    yield []


def _launch(launch: LaunchSummary) -> Iterator[Line]:
    yield [_label(f"launch {launch.number}"), ending(launch.outcome, launch.failure), f"; {launch.course}"]
    if launch.failure_message:
        yield [_label(""), (f"  {launch.failure_message}", "dim")]


def _files(training: Summary) -> Iterator[Line]:
    names = [training.name_of(file, os.getcwd()) for file in training.files]
    width = max((len(name) for name in names if len(name) <= _WIDEST_NAME), default=0)
    for name, file in zip(names, training.files, strict=True):
        yield [_label("file"), name.ljust(width), (f"  {file.format}: {file.reason}", "dim")]
        yield from ([_label(""), (f"  {note}", "dim")] for note in file.notes)


def _label(label: str) -> tuple[str, str]:
    return f"  {label:<11} ", "dim"
