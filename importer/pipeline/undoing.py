"""`undo`: list the imports of an experiment, or delete the runs that one of them created."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime

from importer.errors import UsageError
from importer.pipeline.destination import Destination
from importer.pipeline.jobs import IMPORT_TIME
from importer.pipeline.lock import EVERYTHING, lock
from importer.pipeline.results import PastImport, Undoing, UndoneRun
from importer.redaction import redact
from importer.uploader.mapping import bookkeeping, tags
from importer.uploader.mapping.tags import Role
from importer.uploader.stores import RunUpdate, Store, StoredRun


def list_imports(destination: Destination) -> Undoing:
    by_import = defaultdict(list)
    with destination.open(read_only=True) as store:
        experiment = store.experiment(destination.experiment)
        for run in store.runs(experiment, tags.IMPORT) if experiment else ():
            if not run.deleted:
                by_import[run.tags[tags.IMPORT]].append(run)
    imports = (PastImport(id, _time(id), _trainings(runs), len(runs)) for id, runs in sorted(by_import.items()))
    return Undoing(experiment=destination.experiment, imports=tuple(imports))


def undo(destination: Destination, import_id: str, dry_run: bool) -> Undoing:
    with lock(destination.folder, () if dry_run else EVERYTHING, lambda: None), destination.open(dry_run) as store:
        created = _created_by(store, import_id)
        if not created:
            raise UsageError(f"{destination.shown} has no import {import_id}; `undo` without an id lists the imports")
        runs = [run for run in created if not run.deleted]
        if runs and not dry_run:
            _delete(store, runs)
    undone = (UndoneRun(run.id, redact(run.name), run.tags.get(tags.ROLE, "")) for run in runs)
    return Undoing(experiment=destination.experiment, import_id=import_id, dry_run=dry_run, runs=tuple(undone))


def _created_by(store: Store, import_id: str) -> list[StoredRun]:
    """In any experiment, since a config may have spread one import over several."""
    runs = (run for experiment in store.experiments() for run in store.runs(experiment, tags.IMPORT))
    return [run for run in runs if run.tags[tags.IMPORT] == import_id]


def _delete(store: Store, runs: list[StoredRun]) -> None:
    """Mark first, so that our deletions differ from a user's even if we are killed in between."""
    errors = store.update([RunUpdate(run, tags={bookkeeping.UNDONE: "true"}) for run in runs])
    marked = [run for run, error in zip(runs, errors, strict=True) if error is None]
    store.delete([run for run in marked if run.tags.get(tags.ROLE) == Role.TRAINING])
    store.delete([run for run in marked if run.tags.get(tags.ROLE) != Role.TRAINING])
    if error := next(filter(None, errors), None):
        raise error


def _trainings(runs: Iterable[StoredRun]) -> int:
    return sum(run.tags.get(tags.ROLE) == Role.TRAINING for run in runs)


def _time(import_id: str) -> int:
    try:
        moment = datetime.strptime(import_id.rpartition("-")[0], IMPORT_TIME)
    except ValueError:  # Anyone can edit a tag.
        return 0
    return round(moment.replace(tzinfo=UTC).timestamp() * 1000)
