"""The store for a database that we can reach. It writes in short transactions, so a server on it stays usable."""

from __future__ import annotations

import time
import uuid
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from importer.errors import RunError, StoreError
from importer.model import Metrics
from importer.uploader.stores.artifacts import Artifacts
from importer.uploader.stores.base import Experiment, NewRun, RunUpdate, StoredRun
from importer.uploader.stores.parallel import map_in_threads, slices
from importer.uploader.stores.points import Throttle, stored_series
from importer.uploader.stores.sql import writes
from importer.uploader.stores.sql.database import Database, Points, Row, Session
from importer.uploader.stores.sql.revisions import WITH_WORKSPACES

_RUNS_AT_ONCE = 500
_POINTS_IN_FLIGHT = 200_000  # Over all connections: a transaction lasts under a second.

_RUN = "r.run_uuid, r.experiment_id, r.name, r.status, r.start_time, r.end_time, r.lifecycle_stage, r.artifact_uri"
_HAS_TAG = "EXISTS (SELECT 1 FROM tags t WHERE t.key = ? AND t.run_uuid = r.run_uuid)"


class SqlStore:
    def __init__(
        self,
        database: Database,
        revision: str | None,
        artifacts: Artifacts,
        throttle: Throttle,
        workspace: str | None = None,
    ) -> None:
        """Without a revision there is no schema, and the store reads as empty."""
        self._database = database
        self._artifacts = artifacts
        self._throttle = throttle
        self._connections = database.connections
        self._blank = revision is None
        scoped = revision in WITH_WORKSPACES
        self._in_scope, self._scope = ("e.workspace = ?", [workspace or "default"]) if scoped else ("TRUE", [])

    def experiment(self, name: str) -> Experiment | None:
        return next(iter(self._experiments("name", name)), None)

    def experiments(self) -> list[Experiment]:
        return self._experiments("lifecycle_stage", "active")

    def create_experiment(self, name: str) -> Experiment:
        def create(session: Session) -> None:
            now = _now()
            session.insert(
                "experiments (name, lifecycle_stage, creation_time, last_update_time)", [(name, "active", now, now)]
            )
            session.execute(
                "UPDATE experiments SET artifact_location = ? || CAST(experiment_id AS TEXT)"
                " WHERE name = ? AND artifact_location IS NULL",
                [(f"{self._database.artifact_root}/", name)],
            )

        self._database.write(create)
        experiment = self.experiment(name)
        assert experiment is not None
        return experiment

    def runs(self, experiment: Experiment, tag: str) -> Iterator[StoredRun]:
        sql = f"SELECT {_RUN} FROM runs r WHERE r.experiment_id = ? AND {_HAS_TAG}"
        return self._with_tags(self._query(sql, [int(experiment.id), tag]))

    def foreign_runs(self, param: str, without_tag: str) -> Iterator[tuple[StoredRun, str]]:
        rows = self._query(
            f"SELECT {_RUN}, p.value FROM params p JOIN runs r ON r.run_uuid = p.run_uuid"
            " JOIN experiments e ON e.experiment_id = r.experiment_id"
            f" WHERE p.key = ? AND NOT {_HAS_TAG} AND r.lifecycle_stage = 'active' AND {self._in_scope}",
            [param, without_tag, *self._scope],
        )
        return zip(self._with_tags(rows), (row[-1] for row in rows), strict=True)

    def params(self, runs: Sequence[StoredRun]) -> list[dict[str, str]]:
        return list(self._pairs("params", [run.id for run in runs]))

    def histories(self, runs: Sequence[StoredRun]) -> list[Metrics]:
        return map_in_threads(self._history, runs, self._connections)

    def create(self, experiment: Experiment, runs: Sequence[NewRun]) -> list[StoredRun | RunError]:
        if not runs:
            return []
        self._before_writing(experiment.id)
        found = self._query(
            "SELECT artifact_location FROM experiments WHERE experiment_id = ? AND lifecycle_stage = 'active'",
            [int(experiment.id)],
        )
        if not found:
            raise StoreError(f"Experiment {experiment.name} has been deleted: restore it, or give another --experiment")
        ids = sorted(uuid.uuid4().hex for _ in runs)  # Ascending ids make their rows neighbours in every index.
        created = [_new_run(id_, run, experiment, found[0][0]) for id_, run in zip(ids, runs, strict=True)]
        for some in slices(created, _RUNS_AT_ONCE):
            self._database.write(partial(writes.create_runs, runs=some))
        return list(created)

    def update(self, updates: Sequence[RunUpdate]) -> list[RunError | None]:
        return [error for some in slices(updates, _RUNS_AT_ONCE) for error in self._update(some)]

    def delete(self, runs: Sequence[StoredRun]) -> None:
        sql = "UPDATE runs SET lifecycle_stage = 'deleted', deleted_time = ? WHERE run_uuid = ?"
        for some in slices(runs, _RUNS_AT_ONCE):
            self._before_writing(some[0].experiment_id)
            self._execute(sql, [(_now(), run.id) for run in some])

    def close(self) -> None:
        self._throttle.close()
        self._database.close()

    def _before_writing(self, experiment_id: str) -> None:
        """A subclass's chance to refuse."""

    def _experiments(self, column: str, value: str) -> list[Experiment]:
        rows = self._query(
            "SELECT experiment_id, name, creation_time, lifecycle_stage FROM experiments e"
            f" WHERE {column} = ? AND {self._in_scope}",
            [value, *self._scope],
        )
        return [Experiment(str(id_), name, created or 0, stage != "active") for id_, name, created, stage in rows]

    def _update(self, updates: Sequence[RunUpdate]) -> list[RunError | None]:
        self._before_writing(updates[0].run.experiment_id)
        errors = self._database.write(partial(writes.begin_updates, updates=updates))
        accepted = [update for update, error in zip(updates, errors, strict=True) if error is None]
        size = self._throttle.portion(_POINTS_IN_FLIGHT // self._connections)
        map_in_threads(self._add_points, writes.point_batches(accepted, size), self._connections)
        for index, update in enumerate(updates):
            errors[index] = errors[index] or self._upload(update)
        accepted = [update for update, error in zip(updates, errors, strict=True) if error is None]
        self._database.write(partial(writes.finish_updates, updates=accepted))
        return errors

    def _add_points(self, batch: Sequence[Points]) -> None:
        self._throttle.wait(sum(len(points.steps) for points in batch))
        self._database.write(partial(writes.add_points, batch=batch))

    def _upload(self, update: RunUpdate) -> RunError | None:
        try:
            self._artifacts.upload(update)
        except RunError as error:
            return error
        return None

    def _history(self, run: StoredRun) -> Metrics:
        return {
            key: stored_series(rows["step"], np.where(rows["is_nan"], np.nan, rows["value"]), rows["time"])
            for key, rows in self._database.read(lambda session: session.history(run.id)).items()
        }

    def _with_tags(self, rows: Sequence[Row]) -> Iterator[StoredRun]:
        for row, tags in zip(rows, self._pairs("tags", [row[0] for row in rows]), strict=True):
            id_, experiment_id, name, status, started, ended, stage, location = row[:8]
            yield StoredRun(
                id_, str(experiment_id), name or "", status, started or 0, ended, stage != "active", location, tags
            )

    def _pairs(self, table: str, run_ids: Sequence[str]) -> Iterator[dict[str, str]]:
        for some in slices(run_ids, _RUNS_AT_ONCE):
            found = self._database.read(partial(writes.read_pairs, table=table, run_ids=some))
            yield from (found[run_id] for run_id in some)

    def _query(self, sql: str, parameters: Sequence[object]) -> list[Row]:
        return [] if self._blank else self._database.read(lambda session: session.query(sql, parameters))

    def _execute(self, sql: str, rows: Sequence[Row]) -> None:
        self._database.write(lambda session: session.execute(sql, rows))


def _new_run(run_id: str, run: NewRun, experiment: Experiment, location: str) -> StoredRun:
    folder, mark, query = location.partition("?")
    artifact_uri = f"{folder.rstrip('/')}/{run_id}/artifacts{mark}{query}"
    tags = {**run.tags, writes.RUN_NAME: run.name}
    return StoredRun(run_id, experiment.id, run.name, "RUNNING", run.started, None, False, artifact_uri, tags)


def _now() -> int:
    return time.time_ns() // 1_000_000
