"""Pieces that several views share."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from importer.cli.terminal import Line, Piece
from importer.model import Fate, Omission, Outcome
from importer.pipeline.results import Action, Inspection, Report
from importer.story import Summary, wording

_COLOURS = {
    Outcome.FINISHED: "green",
    Outcome.UNKNOWN: "none",
    Outcome.FAILED: "red",
    Outcome.KILLED: "yellow",
    Outcome.UNFINISHED: "yellow",
    Outcome.RUNNING: "blue",
}


def ending(outcome: Outcome, trouble: str) -> Piece:
    return wording.ending(outcome, trouble), _COLOURS[outcome]


def short(path: str) -> str:
    """A path as from the working folder, if it lies below it."""
    return path.removeprefix(f"{os.getcwd()}/")


def tally(words: Iterable[str]) -> str:
    return ", ".join(f"{amount:,} {word}" for word, amount in Counter(words).most_common())


def census(trainings: Sequence[Summary]) -> str:
    outcomes = tally(training.outcome for training in trainings)
    return f"{wording.count(len(trainings), 'training')}: {outcomes}." if trainings else "No training was found."


def left_out(omissions: Iterable[Omission], most: int | None = None) -> Iterator[Line]:
    """What was skipped or pruned, by reason. `most` bounds the reasons, and the paths of each."""
    by_reason: dict[tuple[Fate, str], list[str]] = defaultdict(list)
    for omission in omissions:
        if omission.fate is not Fate.FAILED:
            by_reason[omission.fate, omission.reason].append(omission.path)
    groups = sorted(by_reason.items(), key=lambda group: (group[0][0] is Fate.PRUNED, -len(group[1])))
    shown = groups[: most and 3 * most]
    for (fate, reason), paths in shown:
        yield [(fate.capitalize(), "bold"), f", as {'each' if len(paths) > 1 else 'it'} {reason}:"]
        yield from ([(f"  {short(path)}", "dim")] for path in sorted(paths)[:most])
        if most and len(paths) > most:
            yield [(f"  and {len(paths) - most:,} more", "dim")]
    if others := sum(len(paths) for _, paths in groups[len(shown) :]):
        yield [f"{others:,} more were left out for other reasons, which `inspect` lists."]
    if groups:
        yield []


def problems(result: Inspection | Report) -> Iterator[Line]:
    """All that needs attention, a line each. Even a quiet sync prints these."""
    failed = ("Failed: ", "bold red")
    for omission in result.omissions:
        if omission.fate is Fate.FAILED:
            yield [failed, f"{short(omission.path)}: ", omission.reason]
    if isinstance(result, Report):
        for run in result.runs:
            if run.action is Action.FAILED:
                yield [failed, f"{short(run.summary.path)}: ", run.reason]
        for warning in result.warnings:
            yield [("Warning: ", "bold yellow"), warning]
