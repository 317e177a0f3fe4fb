"""A server together with its own database: rows go by bulk SQL, experiments and artifacts through the server."""

from __future__ import annotations

import os
import uuid

from importer.errors import UsageError
from importer.uploader.stores.api.store import ApiStore
from importer.uploader.stores.base import Experiment
from importer.uploader.stores.points import Throttle
from importer.uploader.stores.sql.database import Database
from importer.uploader.stores.sql.store import SqlStore


class PairedStore(SqlStore):
    def __init__(self, server: ApiStore, database: Database, revision: str, throttle: Throttle) -> None:
        super().__init__(database, revision, server.artifacts, throttle, os.environ.get("MLFLOW_WORKSPACE"))
        self._server = server
        self._proven = False

    def experiment(self, name: str) -> Experiment | None:
        # The database comes first, so that an experiment created between the two looks is found in a second one.
        ours, theirs = super().experiment(name), self._server.experiment(name)
        self._require(ours == theirs or super().experiment(name) == theirs)
        return theirs

    def experiments(self) -> list[Experiment]:
        listed = self._server.experiments()
        self._require(set(listed) <= set(super().experiments()))
        return listed

    def create_experiment(self, name: str) -> Experiment:
        self._server.create_experiment(name)
        experiment = self.experiment(name)
        assert experiment is not None
        return experiment

    def close(self) -> None:
        super().close()
        self._server.close()

    def _before_writing(self, experiment_id: str) -> None:
        """A restored backup has the same experiments. Only a write that the server sees tells the two apart."""
        if self._proven:
            return
        probe = [(f"backfill.probe.{uuid.uuid4().hex}", int(experiment_id))]
        insert = "INSERT INTO experiment_tags (key, experiment_id, value) VALUES (?, ?, '') ON CONFLICT DO NOTHING"
        self._execute(insert, probe)
        try:
            self._require(probe[0][0] in self._server.experiment_tags(experiment_id))
        finally:
            self._execute("DELETE FROM experiment_tags WHERE key = ? AND experiment_id = ?", probe)
        self._proven = True

    def _require(self, same_store: bool) -> None:
        if not same_store:
            raise UsageError(
                f"{self._database.name} is not the database of the tracking server: "
                "give the server's own --backend-store-uri, or leave the option out"
            )
