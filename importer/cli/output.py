"""Where a result goes: progress and problems to stderr, the result to stdout, the report to its file."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias, TypeVar

from importer.cli import views
from importer.cli.terminal import err, out
from importer.errors import BackfillError
from importer.pipeline.results import Inspection, Report, Undoing
from importer.story import Summary

OnProgress: TypeAlias = Callable[[str, int, int | None], None]
Result = TypeVar("Result", Inspection, Report, Undoing)


@contextmanager
def progress() -> Iterator[OnProgress | None]:
    """A bar that shows one stage at a time and leaves no trace. There is none without a terminal."""
    if not err.is_terminal:
        yield None
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TextColumn("{task.fields[count]}"),
        bars.TimeElapsedColumn(),
    )
    console = Console(stderr=True, color_system="auto" if err.is_styled else None)
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        stages = {"": bar.add_task("Starting", total=None, count="")}

        def advance(stage: str, done: int, total: int | None) -> None:
            if stage not in stages:
                bar.remove_task(stages.popitem()[1])
                stages[stage] = bar.add_task(stage, total=None, count="")
            count = f"{done:,} of {total:,}" if total else f"{done:,}" if done else ""
            bar.update(stages[stage], completed=done, total=total or None, count=count)

        yield advance


def show(result: Result, view: Callable[[Result], None], as_json: bool) -> None:
    try:
        if as_json:
            out.raw(json.dumps(result.to_json() | {"exit_status": result.exit_status}, allow_nan=False))
        else:
            view(result)
    finally:
        if not isinstance(result, Undoing):
            err.lines(views.problems(result))


def write_page(
    path: Path, trainings: Sequence[Summary], result: Inspection | Report, links: Sequence[str | None] = ()
) -> None:
    from importer.story.report import page

    try:
        path.write_text(page(trainings, result.omissions, links), encoding="utf-8")
    except OSError as error:
        raise BackfillError(f"Cannot write {path}: {error.strerror}. Give --report another place.") from None
    err.line("Report: ", (str(path), "cyan"))
