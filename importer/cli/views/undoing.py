"""What `undo` prints."""

from importer.cli.terminal import out
from importer.pipeline.results import Undoing
from importer.story import wording


def undone(undoing: Undoing) -> None:
    if undoing.import_id is None:
        _imports(undoing)
        return
    if undoing.dry_run:
        out.lines([(run.id, "dim"), f"  {run.role:<10}  ", run.name] for run in undoing.runs)
    verb = "Would delete" if undoing.dry_run else "Deleted"
    nested = sum(run.role != "training" for run in undoing.runs)
    end = f", {nested:,} of them nested." if nested else "."
    out.line((f"{verb} {wording.count(len(undoing.runs), 'run')}", "bold"), f" of import {undoing.import_id}{end}")


def _imports(undoing: Undoing) -> None:
    if not undoing.imports:
        out.line(f"The experiment {undoing.experiment} holds no import.")
        return
    rows = [
        {
            "Import": past.id,
            "Time": wording.moment(past.time),
            "Trainings": f"{past.trainings:,}",
            "Runs": f"{past.runs:,}",
        }
        for past in undoing.imports
    ]
    out.table(rows, numbers=("Trainings", "Runs"))
    out.lines([[], ["To delete the runs of one, give its id: ", ("mlflow-backfill undo IMPORT_ID", "cyan")]])
