"""What `import`, `sync` and `verify` print."""

from collections import Counter
from collections.abc import Iterator, Sequence

from importer.cli.terminal import Line, Piece, out
from importer.cli.views.parts import ending, left_out, short, tally
from importer.pipeline.results import Action, Report, RunReport
from importer.story import Summary, wording

_MOST_ROWS = 40
_MOST_PATHS = 3
_EXPLAINED = (Action.SUPERSEDED, Action.OUTDATED, Action.SKIPPED)
_FORECASTS = {Action.CREATED: "to create", Action.UPDATED: "to update", Action.SUPERSEDED: "to supersede"}


def imported(report: Report) -> None:
    _table(report.runs, report)
    out.wrapped(_explanations(report.runs))
    out.wrapped(left_out(report.omissions, _MOST_PATHS))
    out.wrapped(_totals(report))


def synced(report: Report) -> None:
    """Cron mails whatever is printed, so routine work shows only on a terminal."""
    if not (out.is_terminal or report.dry_run):
        return
    if report.overlapped:
        out.line("Another import or sync is at work on this experiment, so this one did nothing.")
    elif changed := [run for run in report.runs if run.action is not Action.UNCHANGED]:
        _table(changed, report)
        out.wrapped(_explanations(changed))
        out.wrapped(_totals(report))
    else:
        out.line("Nothing has changed.")


def verified(report: Report) -> None:
    differing = [run for run in report.runs if run.changes]
    unchecked = [run for run in report.runs if not run.changes and run.action in (Action.SKIPPED, Action.FAILED)]
    out.wrapped(_changes(differing), indent=4)
    out.wrapped(_explanations(unchecked))
    equal = len(report.runs) - len(differing) - len(unchecked)
    verdicts = ["equal to MLflow"] * equal + ["different"] * len(differing) + ["not compared"] * len(unchecked)
    style = "bold red" if differing else "bold green"
    out.line((f"{wording.count(len(report.runs), 'training')}: {tally(verdicts) or 'nothing to compare'}.", style))


def _table(runs: Sequence[RunReport], report: Report) -> None:
    if not runs:
        return
    shown = sorted(runs, key=_table_order)[:_MOST_ROWS]
    mixed = len({run.action for run in runs}) > 1
    places = Counter(name for name, _ in {(run.summary.name, run.summary.path) for run in runs})
    rows = [
        _row(run.summary, has_namesake=places[run.summary.name] > 1) | {"Run": _action(run, report) if mixed else ""}
        for run in shown
    ]
    out.table(rows, numbers=("Steps", "Launches"))
    if len(runs) > len(shown):
        out.line((f"and {len(runs) - len(shown):,} more, which --report and --json list", "dim"))
    out.line()
    if report.dry_run:
        out.wrapped(_changes(shown), indent=4)


def _table_order(run: RunReport) -> tuple[bool, str, str, int]:
    return run.action is Action.UNCHANGED, run.summary.name.casefold(), run.summary.path, run.summary.started


def _row(training: Summary, has_namesake: bool) -> dict[str, Piece]:
    return {
        "Name": short(training.path) if has_namesake else wording.line(training.name, 100),
        "Outcome": ending(training.outcome, training.trouble),
        "Steps": wording.progress(training.last_step, training.planned_steps, of="/"),
        "Launches": f"{len(training.launches):,}",
        "Best metric": wording.score(training.best),
    }


def _action(run: RunReport, report: Report) -> str:
    return _FORECASTS.get(run.action, run.action) if report.dry_run else run.action


def _changes(runs: Sequence[RunReport]) -> Iterator[Line]:
    for run in runs:
        if run.changes:
            yield [(run.summary.name, "bold"), (f"  {short(run.summary.path)}", "dim")]
            yield from ([f"  {change}"] for change in run.changes)
            yield []


def _explanations(runs: Sequence[RunReport]) -> Iterator[Line]:
    explained = [run for run in runs if run.action in _EXPLAINED and run.reason]
    for run in explained[:_MOST_ROWS]:
        yield [(f"{run.action.capitalize()}: ", "bold"), f"{short(run.summary.path)}: ", run.reason]
    if len(explained) > _MOST_ROWS:
        yield [(f"and {len(explained) - _MOST_ROWS:,} more, which --json lists", "dim")]
    if explained:
        yield []


def _totals(report: Report) -> Iterator[Line]:
    totals = report.totals
    actions = tally([*(_action(run, report) for run in report.runs), *[Action.UNCHANGED] * report.cached])
    trainings = wording.count(len(report.runs) + report.cached, "training")
    yield [(f"{trainings}: {actions}." if actions else "No training was found.", "bold")]
    runs, points = wording.count(totals.runs, "run"), wording.count(totals.points, "point")
    if report.dry_run:
        experiments = wording.count(totals.experiments, "experiment")
        requests = wording.count(totals.requests, "request")
        yield [f"Nothing was written. It would create {experiments} and {runs}, and send {points} in {requests}."]
    elif totals.runs or totals.points:
        yield [f"Wrote {runs + ' and ' if totals.runs else ''}{points} to {report.tracking_uri}"]
    if report.import_id and not report.dry_run:
        yield ["This is import ", (report.import_id, "bold"), ", which `undo` can take back."]
