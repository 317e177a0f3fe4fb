"""MLflow 2.22, the oldest version that is supported: its server, and its database."""

import shutil
import sqlite3
from contextlib import closing
from math import nan

import pytest

import importer
from importer.uploader.stores import RunUpdate, open_store
from tests.support.environments import ROOT, environment_with
from tests.support.gateway import LOSE_REPLY, gateway
from tests.support.runs import create_run, plain, series
from tests.support.servers import mlflow_server


@pytest.fixture(scope="module")
def old_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("old")
    programs = environment_with(folder / "environment", "mlflow==2.22.*", "sqlalchemy<2.1", "setuptools<81")
    with mlflow_server(folder, f"sqlite:///{folder}/mlflow.db", python=programs / "python") as server:
        yield server


@pytest.mark.parametrize("by_sql", [False, True], ids=["HTTP", "bulk SQL"])
def test_import_sync_verify_and_undo(old_server, experiment, tmp_path, by_sql):
    server = {"tracking_uri": old_server.url, "experiment": experiment}
    writing = server | {"backend_store_uri": old_server.backend_uri if by_sql else None}
    shutil.copytree(ROOT / "examples/gpt2-resumed", tmp_path / "resumed")
    first = importer.import_(tmp_path, **writing)
    shutil.copytree(ROOT / "examples/slurm-time-limit", tmp_path / "slurm")
    second = importer.sync(tmp_path, **writing)
    verified = importer.verify(tmp_path, **server)

    assert [report.exit_status for report in (first, second, verified)] == [0, 0, 0]
    assert first.totals.points > 0 < second.totals.points
    assert [run.changes for run in verified.runs] == [(), ()]
    assert list(old_server.artifacts.glob(f"*/{first.runs[0].run_id}/artifacts/checkpoints.json"))
    assert first.runs[0].run_id in [run.id for run in importer.undo(first.import_id, **writing).runs]
    with closing(sqlite3.connect(old_server.backend_uri.removeprefix("sqlite:///"))) as database:
        assert database.execute("SELECT * FROM alembic_version").fetchall() == [("0584bdc529eb",)]


@pytest.mark.parametrize("first_value", [1.0, nan])
def test_a_batch_whose_reply_was_lost_is_not_refused_the_second_time(old_server, experiment, first_value):
    metrics = {"a": series([first_value, *range(149)]), "b": series(range(150))}
    with gateway(old_server.url) as front, closing(open_store(front.url)) as store:
        run = create_run(store, experiment)
        front.plan("log-batch", LOSE_REPLY)
        assert store.update([RunUpdate(run, series=metrics)]) == [None]
        assert plain(store.histories([run])[0]) == plain(metrics)
