"""`verify`, `undo`, `--dry-run` and `--refresh`."""

import json
import sqlite3
from contextlib import closing

import pytest

import importer
from importer.errors import UsageError
from importer.pipeline import jobs
from tests.support.proxy import proxy
from tests.support.tracking import Tracking, actions
from tests.support.trainers import PREEMPTED, Trainer, rolled_back


@pytest.fixture
def config(tmp_path_factory):
    def written(text):
        path = tmp_path_factory.mktemp("config") / "backfill.toml"
        path.write_text(text)
        return path

    return written


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        ("UPDATE metrics SET value = 7 WHERE key = 'loss' AND step = 50", "loss has another value than the files give"),
        ("DELETE FROM metrics WHERE key = 'loss' AND step = 50", "loss lacks step 50"),
        ("UPDATE metrics SET step = 51 WHERE key = 'loss' AND step = 50", "loss has an extra point at step 51"),
        ("UPDATE metrics SET step = 45 WHERE key = 'epoch' AND step = 50", "epoch has a second point at step 45"),
        ("UPDATE params SET value = '1' WHERE key = 'max_steps'", "param max_steps is '1' on the server and '100'"),
        ("DELETE FROM params WHERE key = 'max_steps'", "param max_steps is missing"),
        ("UPDATE runs SET status = 'FAILED'", "status is FAILED on the server and FINISHED by the files"),
        ("DELETE FROM tags WHERE key = 'backfill.id'", "it has no run"),
    ],
)
def test_verify_names_each_difference_and_refresh_mends_it(local, tmp_path, damage, named):
    Trainer(tmp_path / "run", logs=False).launch()
    local.import_(tmp_path)
    with closing(sqlite3.connect(local.uri.removeprefix("sqlite:///"))) as database, database:
        database.execute(damage)
    before = local.everything()

    report = importer.verify(tmp_path, tracking_uri=local.uri)

    assert report.exit_status == 1
    assert named in "\n".join(report.runs[0].changes)
    assert local.everything() == before
    local.import_(tmp_path, refresh=True)
    assert local.differences(tmp_path) == []


def test_verify_looks_into_nested_launches(remote, user, tmp_path):
    rolled_back(tmp_path / "run")
    remote.import_(tmp_path)
    user.set_terminated(remote.runs("launch")[0].id, "FINISHED")

    assert remote.differences(tmp_path) == ["launch 1: status is FINISHED on the server and FAILED by the files"]


def test_one_wrong_point_is_one_difference_even_with_nested_launches(local, tmp_path):
    rolled_back(tmp_path / "run")
    local.import_(tmp_path)
    with closing(sqlite3.connect(local.uri.removeprefix("sqlite:///"))) as database, database:
        database.execute("UPDATE metrics SET value = 7 WHERE (key, step, run_uuid) = ('loss', 5, ?)", [local.run().id])

    assert len(local.differences(tmp_path)) == 1


def test_a_dry_run_writes_nothing_and_forecasts_the_import(remote, tmp_path):
    rolled_back(tmp_path / "run")
    forecast = remote.import_(tmp_path, dry_run=True)
    assert (remote.everything(), forecast.import_id, forecast.runs[0].run_id) == ([], None, None)

    requests = []
    with proxy(remote.uri, lambda path, _: requests.append(path)) as url:
        assert remote.import_(tmp_path, tracking_uri=url).totals == forecast.totals
    runs = remote.everything()
    assert (forecast.totals.experiments, forecast.totals.runs) == (1, len(runs))
    assert forecast.totals.points == sum(len(run.points) for run in runs)
    assert forecast.totals.requests == sum("/search" not in path and "/get" not in path for path in requests)


def test_a_dry_run_makes_no_database_and_leaves_the_work_to_the_next_sync(tmp_path):
    Trainer(tmp_path / "run").launch()
    nowhere = Tracking(f"sqlite:///{tmp_path}/mlflow.db")

    assert [actions(nowhere.sync(tmp_path, dry_run=True)) for _ in range(2)] == [["created"]] * 2
    assert not (tmp_path / "mlflow.db").exists()


def test_undo_removes_exactly_one_imports_runs(anywhere, tmp_path):
    trainer = Trainer(tmp_path / "first", seed=1).launch(55)
    first = anywhere.import_(tmp_path).import_id
    trainer.print(PREEMPTED).launch()
    Trainer(tmp_path / "second", seed=2).launch()
    second = anywhere.import_(tmp_path).import_id
    assert {each.id: (each.trainings, each.runs) for each in anywhere.undo().imports} == {first: (1, 4), second: (1, 1)}

    assert len(anywhere.undo(first, dry_run=True).runs) == 4
    assert not any(run.deleted for run in anywhere.everything())
    anywhere.undo(first)

    assert [run.name for run in anywhere.everything() if not run.deleted] == ["second"]
    assert anywhere.undo(first).runs == ()


def test_import_makes_undone_runs_again_and_sync_does_not(local, tmp_path, one_import):
    rolled_back(tmp_path / "run")
    local.undo(local.import_(tmp_path).import_id)

    assert actions(local.sync(tmp_path)) == ["skipped"]
    assert actions(local.import_(tmp_path)) == ["created"]
    assert local.meaning() == one_import(tmp_path)
    assert actions(local.sync(tmp_path, refresh=True)) == ["unchanged"]


def test_undo_does_not_turn_a_users_deletion_into_its_own(remote, user, tmp_path):
    Trainer(tmp_path / "run").launch()
    done = remote.import_(tmp_path)
    user.delete_run(remote.run().id)
    remote.undo(done.import_id)

    assert actions(remote.import_(tmp_path)) == ["skipped"]


def test_undo_finds_an_import_in_every_experiment_that_it_filled(local, tmp_path, config):
    for seed, team in enumerate(("speech", "vision")):
        Trainer(tmp_path / team, seed).launch()
    routed = config('[[rules]]\nmatch = "**/vision"\nexperiment = "vision"')
    done = importer.import_(tmp_path, tracking_uri=local.uri, config=routed)
    assert set(done.experiments) == {"backfill", "vision"}

    assert sorted(run.name for run in local.undo(done.import_id).runs) == ["speech", "vision"]


def test_an_unknown_import_is_a_wrong_call(local):
    with pytest.raises(UsageError, match="has no import 1999"):
        local.undo("1999")


@pytest.mark.parametrize(
    ("text", "action"),
    [
        ('[metrics]\nrename = {loss = "train_loss_per_step"}', "superseded"),
        ('[metrics]\ndrop = ["epoch"]', "superseded"),
        ('[tags]\nteam = "speech"', "updated"),
    ],
)
def test_a_new_config_is_reported_and_only_refresh_applies_it(local, tmp_path, config, one_import, text, action):
    Trainer(tmp_path / "run").launch()
    local.sync(tmp_path)
    before, new = local.everything(), config(text)

    assert actions(local.sync(tmp_path, config=new)) == actions(local.import_(tmp_path, config=new)) == ["outdated"]
    assert local.everything() == before
    assert local.differences(tmp_path, config=new) != []

    assert actions(local.import_(tmp_path, config=new, refresh=True)) == [action]
    assert local.meaning() == one_import(tmp_path, config=new)
    assert local.differences(tmp_path, config=new) == []


def test_an_upgrade_that_reads_the_same_writes_nothing(local, tmp_path, monkeypatch):
    rolled_back(tmp_path / "run")
    local.sync(tmp_path)
    before = local.everything()
    monkeypatch.setattr(jobs, "VERSION", "99.0")

    assert actions(local.sync(tmp_path)) == ["unchanged"]
    assert local.everything() == before


def test_a_live_training_goes_on_across_an_upgrade(local, tmp_path, monkeypatch):
    trainer = Trainer(tmp_path / "run").launch(30)
    local.sync(tmp_path)
    monkeypatch.setattr(jobs, "VERSION", "99.0")
    local.sync(tmp_path)
    trainer.train()

    local.sync(tmp_path)

    assert (len(local.everything()), local.run().status) == (1, "FINISHED")


def test_results_are_plain_json(local, tmp_path):
    rolled_back(tmp_path / "run")
    results = (importer.inspect(tmp_path), local.import_(tmp_path), local.undo())

    inspection, report, undoing = (json.loads(json.dumps(each.to_json(), allow_nan=False)) for each in results)

    assert inspection["trainings"][0]["name"] == report["runs"][0]["summary"]["name"] == "run"
    assert undoing["imports"][0]["id"] == report["import_id"]


def test_read_gives_pandas_frames(tmp_path):
    trainer = Trainer(tmp_path / "run").launch()

    [training] = importer.read(tmp_path)

    assert training.metrics.query("key == 'loss'").set_index("step")["value"].to_dict() == trainer.losses


def test_runs_in_a_newer_versions_format_are_left_to_it(remote, user, tmp_path):
    trainer = Trainer(tmp_path / "run").launch(40)
    remote.sync(tmp_path)
    user.set_tag(remote.run().id, "backfill.schema", "2")
    before = remote.everything()
    trainer.train()

    with pytest.raises(UsageError, match="upgrade this one"):
        remote.sync(tmp_path)
    assert remote.everything() == before
