"""Bulk SQL writes only to revisions of MLflow's schema that this test has written to."""

from contextlib import closing

import pytest
import sqlalchemy
from alembic import command
from mlflow import MlflowClient
from mlflow.store.db.utils import _get_alembic_config
from mlflow.store.tracking.dbmodels.initial_models import Base

from importer.uploader.stores import RunUpdate, open_store
from importer.uploader.stores.sql.revisions import TESTED_REVISIONS
from importer.uploader.stores.sql.store import SqlStore
from tests.support.runs import create_run, plain, series

METRICS = {"loss": series([3.0, 2.0])}


def write_a_run(uri, name):
    with closing(open_store(uri)) as store:
        assert isinstance(store, SqlStore)
        run = create_run(store, name)
        assert store.update([RunUpdate(run, params={"p": "1"}, series=METRICS, status="FINISHED", ended=5)]) == [None]
        assert plain(store.histories([run])[0]) == plain(METRICS)
        assert [found.id for found, _ in store.foreign_runs("p", "absent")].count(run.id) == 1


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_a_run_written_at_each_revision_is_one_that_mlflow_migrates_and_reads(kind, postgres, tmp_path):
    uri = f"sqlite:///{tmp_path}/mlflow.db" if kind == "sqlite" else postgres.empty_database()
    engine = sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool)
    Base.metadata.create_all(engine)
    config = _get_alembic_config(uri)

    def migrate(revision):
        with engine.begin() as config.attributes["connection"]:
            command.upgrade(config, revision)

    for revision in TESTED_REVISIONS:
        migrate(revision)
        write_a_run(uri, revision)
    migrate("head")

    client = MlflowClient(uri)
    for revision in TESTED_REVISIONS:
        (run,) = client.search_runs([client.get_experiment_by_name(revision).experiment_id])
        assert (run.info.status, run.data.params, run.data.metrics) == ("FINISHED", {"p": "1"}, {"loss": 2.0})
        assert [point.value for point in client.get_metric_history(run.info.run_id, "loss")] == [3.0, 2.0]
