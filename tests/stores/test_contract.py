"""What every store promises, checked through its own reads and through MLflow's client."""

import sys
import time
from dataclasses import dataclass, replace
from math import inf, nan
from pathlib import Path

import pytest
from mlflow import MlflowClient
from mlflow.entities import Metric, Param

from importer.errors import RunError
from importer.model import Series
from importer.uploader.stores import RunUpdate, opening
from tests.support.runs import create_run, new_run, plain, series


@dataclass
class Target:
    uri: str
    backend_store_uri: str | None = None


@pytest.fixture(scope="module")
def databases(new_sqlite, postgres):
    return {"sqlite": new_sqlite(), "postgres": postgres.database(), "untested schema": new_sqlite()}


@pytest.fixture(params=["sqlite", "postgres", "server", "server and its database", "untested schema"])
def target(request, databases, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    if request.param == "untested schema":
        monkeypatch.setattr(opening, "TESTED_REVISIONS", {})
    if request.param in databases:
        return Target(databases[request.param])
    server = request.getfixturevalue("server")
    return Target(server.url, None if request.param == "server" else server.backend_uri)


@pytest.fixture
def store(target, opened):
    return opened(target.uri, backend_store_uri=target.backend_store_uri)


@pytest.fixture
def client(target):
    return MlflowClient(target.uri)


@pytest.fixture
def run(store, experiment):
    return create_run(store, experiment)


def reread(store, experiment):
    (run,) = store.runs(store.experiment(experiment), "id")
    return run


def test_an_experiment_is_created_once_and_known_when_deleted(store, client, experiment):
    name = f'{experiment} it\'s "100%" 实验?'
    assert store.experiment(name) is None
    created = store.create_experiment(name)
    assert store.create_experiment(name) == store.experiment(name) == created
    assert client.get_experiment(created.id).creation_time == created.created
    assert created in store.experiments()
    client.delete_experiment(created.id)
    assert name not in [listed.name for listed in store.experiments()]
    assert store.experiment(name) == replace(created, deleted=True)


def test_a_new_run_is_what_mlflow_would_have_created(store, client, experiment):
    wanted = new_run("名前 'quoted'", **{"mlflow.user": "ada", "empty": ""})
    created = store.create_experiment(experiment)
    (run,) = store.create(created, [wanted])
    assert reread(store, experiment) == run
    theirs = client.create_run(created.id, wanted.started, dict(wanted.tags), wanted.name).info.run_id
    assert repr(client.get_run(run.id).info).replace(run.id, theirs) == repr(client.get_run(theirs).info)
    assert client.get_run(run.id).data.tags == client.get_run(theirs).data.tags


def test_points_read_back_as_if_log_batch_had_written_them(store, client, run):
    metrics = {
        "loss": series([0.1, 1e-300, -2.5, 1 / 3]),
        "ends in nan": series([1.0, nan]),
        "wild/损失": series([inf, -inf, nan, 0.0, inf]),
        "far": Series.of([-5, 2**62], [1.0, 2.0], [0, 2**53 + 1]),
    }
    assert store.update([RunUpdate(run, series=metrics)]) == [None]
    theirs = client.create_run(run.experiment_id).info.run_id
    points = [Metric(key, float(value), at, step) for key, one in plain(metrics).items() for step, value, at in one]
    client.log_batch(theirs, points)

    def seen(run_id):
        history = [
            (p.key, p.step, p.value, p.timestamp) for key in metrics for p in client.get_metric_history(run_id, key)
        ]
        return repr((history, sorted(client.get_run(run_id).data.metrics.items())))

    assert seen(run.id) == seen(theirs)
    assert client.get_run(run.id).data.metrics["wild/损失"] == sys.float_info.max
    assert plain(store.histories([run])[0]) == plain(metrics)


def test_more_than_a_batch_holds_arrives_whole(store, experiment):
    runs = store.create(store.create_experiment(experiment), [new_run(), new_run(), new_run()])
    metrics = [{"a": series(range(1700)), "b": series(range(601))}, {}, {"c": series([7])}]
    params = {f"p{number}": "é" * (number % 3) * 3000 for number in range(130)}
    tags = {f"t{number}": "x" for number in range(101)}
    updates = [RunUpdate(run, series=one) for run, one in zip(runs, metrics, strict=True)]
    updates[1] = RunUpdate(runs[1], params=params, tags=tags)
    assert store.update(updates) == [None] * 3
    assert [plain(one) for one in store.histories(runs)] == [plain(one) for one in metrics]
    assert store.params(runs) == [{}, params, {}]
    assert [run.id for run in store.runs(store.experiment(experiment), "t100")] == [runs[1].id]


def test_repeating_an_update_adds_nothing_and_the_latest_value_never_falls_back(store, client, run):
    late = RunUpdate(run, params={"p": "1"}, series={"loss": series([nan, 4.0], first_step=2)})
    overlapping = RunUpdate(run, series={"loss": series([1.0, 2.0, nan])})
    for update in (late, late, overlapping):
        assert store.update([update]) == [None]
    assert plain(store.histories([run])[0]) == plain({"loss": series([1.0, 2.0, nan, 4.0])})
    assert client.get_run(run.id).data.metrics == {"loss": 4.0}


def test_a_step_that_someone_stored_twice_is_read_twice_and_in_order(store, client, run):
    client.log_batch(run.id, [Metric("loss", 3.0, 10, 2), Metric("loss", 1.0, 20, 1), Metric("loss", 2.0, 30, 1)])
    assert plain(store.histories([run])[0]) == {"loss": [(1, "1.0", 20), (1, "2.0", 30), (2, "3.0", 10)]}


def test_tags_name_status_and_end_change_in_the_order_of_the_fields(store, run, experiment):
    update = RunUpdate(
        run,
        opening_tags={"mark": "open", "gone": "soon"},
        removed_tags=["gone", "never there"],
        tags={"mlflow.runName": "renamed", "mark": "nearly"},
        status="KILLED",
        ended=1_700_000_000_000,
        closing_tags={"mark": "done"},
    )
    assert store.update([update]) == [None]
    tags = {**run.tags, "mlflow.runName": "renamed", "mark": "done"}
    assert reread(store, experiment) == replace(run, name="renamed", status="KILLED", ended=update.ended, tags=tags)


def test_a_finished_run_can_open_again(store, run, experiment):
    store.update([RunUpdate(run, status="FINISHED", ended=5)])
    store.update([RunUpdate(run, status="RUNNING", ended=0)])
    again = reread(store, experiment)
    assert (again.status, again.ended or 0) == ("RUNNING", 0)


def test_a_refused_run_gets_no_closing_tags_and_costs_its_neighbours_nothing(store, client, experiment):
    runs = changed, deleted, fine = store.create(store.create_experiment(experiment), [new_run() for _ in range(3)])
    client.log_batch(changed.id, params=[Param("lr", "1")])
    store.delete([deleted])
    updates = [
        RunUpdate(run, params={"lr": "2"}, series={"a": series([1])}, closing_tags={"done": "1"}) for run in runs
    ]
    assert [isinstance(error, RunError) for error in store.update(updates)] == [True, True, False]
    assert [run.id for run in store.runs(store.experiment(experiment), "done")] == [fine.id]
    assert [len(history) for history in store.histories(runs)] == [0, 0, 1]
    assert store.params([changed]) == [{"lr": "1"}]


def test_a_deleted_run_is_still_listed_and_can_be_restored(store, client, run, experiment):
    store.delete([run])
    store.delete([run])
    assert reread(store, experiment) == replace(run, deleted=True)
    client.restore_run(run.id)
    assert reread(store, experiment) == run


def test_foreign_runs_are_active_untagged_and_from_any_experiment(store, client, run, experiment):
    elsewhere = client.create_experiment(f"{experiment}-live")
    live, deleted, _without_param = (client.create_run(elsewhere).info.run_id for _ in range(3))
    for run_id in (live, deleted, run.id):
        client.log_param(run_id, experiment, "/out")
    client.delete_run(deleted)
    assert [(found.id, value) for found, value in store.foreign_runs(experiment, "id")] == [(live, "/out")]


def test_artifacts_land_where_mlflow_looks_for_them(store, client, run, tmp_path):
    (tmp_path / "log").write_text("from a file")
    store.update([RunUpdate(run, artifacts={"a b/表 (1).json": b"old"})])
    assert store.update([RunUpdate(run, artifacts={"a b/表 (1).json": b"{}", "x.log": tmp_path / "log"})]) == [None]
    assert {file.path for file in client.list_artifacts(run.id, "a b")} == {"a b/表 (1).json"}
    assert Path(client.download_artifacts(run.id, "x.log", tmp_path)).read_text() == "from a file"
    assert [file.file_size for file in client.list_artifacts(run.id, "a b")] == [2]


def test_max_rate_spreads_points_over_time(target, opened, run):
    slow = opened(target.uri, backend_store_uri=target.backend_store_uri, max_rate=20)
    began = time.monotonic()
    slow.update([RunUpdate(run, series={"loss": series(range(5))})])
    slow.update([RunUpdate(run, series={"loss": series(range(1), first_step=5)})])
    assert time.monotonic() - began >= 5 / 20
    assert len(slow.histories([run])[0]["loss"]) == 6
