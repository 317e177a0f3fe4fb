"""PlanUpdates, counted. In a dry run they are only counted."""

from collections.abc import Sequence
from dataclasses import dataclass

from importer.errors import RunError
from importer.uploader.mapping import content
from importer.uploader.stores import Experiment, NewRun, RunUpdate, Store, StoredRun, count_requests


@dataclass
class Totals:
    """What was written, or in a dry run, what would be."""

    experiments: int = 0
    runs: int = 0
    points: int = 0
    requests: int = 0  # As it takes them over MLflow's API.


class Writer:
    """The one way by which anything is written to a store."""

    def __init__(self, store: Store, dry_run: bool) -> None:
        self.dry_run = dry_run
        self.totals = Totals()
        self._store = store

    def create_experiment(self, name: str) -> Experiment:
        self.totals.experiments += 1
        self.totals.requests += 1
        return Experiment("", name, 0) if self.dry_run else self._store.create_experiment(name)

    def create(self, experiment: Experiment, runs: Sequence[NewRun]) -> Sequence[StoredRun | RunError]:
        created = [_imagined(experiment, run) for run in runs] if self.dry_run else self._store.create(experiment, runs)
        self.totals.runs += sum(isinstance(run, StoredRun) for run in created)
        self.totals.requests += len(runs)
        return created

    def update(self, updates: Sequence[RunUpdate]) -> Sequence[RunError | None]:
        errors = [None] * len(updates) if self.dry_run or not updates else self._store.update(updates)
        done = [update for update, error in zip(updates, errors, strict=True) if error is None]
        self.totals.points += sum(content.count(update.series) for update in done)
        self.totals.requests += sum(map(count_requests, done))
        return errors


def _imagined(experiment: Experiment, run: NewRun) -> StoredRun:
    return StoredRun(run.tags[run.marker], experiment.id, run.name, "RUNNING", run.started, None, False, "", run.tags)
