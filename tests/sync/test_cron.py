"""`sync`, unattended."""

import json
import os
import shutil
import time
from datetime import timedelta
from pathlib import Path

import pytest

import importer
from importer.config import Config
from importer.errors import UsageError
from importer.pipeline import reading
from importer.pipeline.destination import Destination
from importer.pipeline.lock import lock
from tests.support.proxy import proxy
from tests.support.tracking import Tracking, actions
from tests.support.trainers import NO_STEP_YET, OUT_OF_MEMORY, Trainer, age


def locked(tracking, *paths):
    return lock(Destination.of(tracking.uri, tracking.experiment, Config()).folder, map(str, paths), None)


def test_a_live_training_is_running_closes_when_quiet_and_opens_again(anywhere, tmp_path):
    def after_a_sync():
        anywhere.sync(tmp_path)
        return anywhere.run().status, anywhere.run().tag("outcome")

    trainer = Trainer(tmp_path / "run").launch(30)
    assert after_a_sync() == ("RUNNING", "running")
    age(tmp_path)
    assert after_a_sync() == ("KILLED", "unfinished")
    trainer.train(50)
    assert after_a_sync() == ("RUNNING", "running")
    trainer.train()
    assert after_a_sync() == ("FINISHED", "finished")
    assert len(anywhere.everything()) == 1


def test_time_alone_closes_a_run(local, tmp_path, monkeypatch):
    Trainer(tmp_path / "run").launch(30)
    for _ in range(2):
        local.sync(tmp_path)
    later = time.time() + 25 * 3600
    monkeypatch.setattr(time, "time", lambda: later)

    local.sync(tmp_path)

    assert local.run().status == "KILLED"


def test_a_failure_shows_at_once_and_goes_with_the_resume(local, tmp_path):
    trainer = Trainer(tmp_path / "run").launch(40).print(OUT_OF_MEMORY)
    local.sync(tmp_path)
    assert (local.run().status, local.run().tag("failure")) == ("FAILED", "cuda_oom")

    trainer.launch(50)
    local.sync(tmp_path)
    assert (local.run().status, local.run().tag("failure"), local.run().tag("failures")) == (
        "RUNNING",
        None,
        "cuda_oom",
    )


def test_a_launch_without_a_step_gets_a_run_only_when_it_has_gone_quiet(local, tmp_path):
    trainer = Trainer(tmp_path / "run").print(NO_STEP_YET)
    assert actions(local.sync(tmp_path)) == ["skipped"]
    assert actions(local.sync(tmp_path, stale_after=timedelta(0))) == ["created"]

    trainer.train()
    local.sync(tmp_path)
    assert (len(local.everything()), local.run().curve()) == (1, trainer.losses)


def test_a_running_run_whose_folder_was_removed_is_closed_in_time(local, tmp_path):
    Trainer(tmp_path / "kept", seed=1).launch()
    Trainer(tmp_path / "removed").launch(30)
    local.sync(tmp_path)
    shutil.rmtree(tmp_path / "removed")

    local.sync(tmp_path)
    assert [run.status for run in local.runs()] == ["FINISHED", "RUNNING"]
    local.sync(tmp_path, stale_after=timedelta(0))
    assert [run.status for run in local.runs()] == ["FINISHED", "KILLED"]


def test_only_new_points_are_sent_and_no_history_is_read(remote, tmp_path):
    trainer = Trainer(tmp_path / "run", logs=False).launch(40)
    requests = []
    with proxy(remote.uri, lambda path, body: requests.append((path, body))) as url:
        remote.sync(tmp_path, tracking_uri=url)
        requests.clear()
        trainer.train(60)
        remote.sync(tmp_path, tracking_uri=url)

    batches = [json.loads(body) for path, body in requests if path.endswith("log-batch")]
    assert {point["step"] for batch in batches for point in batch.get("metrics", ())} == {45, 50, 55, 60}
    assert not [path for path, _ in requests if "get-history" in path]


def test_an_idle_sync_reads_no_file_and_asks_one_question(remote, tmp_path, monkeypatch):
    Trainer(tmp_path / "run").launch()
    requests = []
    with proxy(remote.uri, lambda path, _: requests.append(path)) as url:
        remote.sync(tmp_path, tracking_uri=url)
        requests.clear()
        monkeypatch.delattr(reading, "read")
        report = remote.sync(tmp_path, tracking_uri=url)

    assert (report.cached, report.runs, len(requests)) == (1, (), 1)


def test_an_idle_sync_is_silent_and_loads_no_heavy_library(local, tmp_path):
    Trainer(tmp_path / "run").launch()
    local.sync(tmp_path)
    heavy = "sorted({'mlflow', 'pandas', 'sqlalchemy'} & set(sys.modules))"
    report = f"import atexit, sys; atexit.register(lambda: print({heavy}))"

    assert local.start("sync", tmp_path, first=report).communicate() == ("[]\n", "")


def test_beside_a_live_training_the_settled_ones_are_skipped(local, tmp_path):
    Trainer(tmp_path / "done", seed=1).launch()
    live = Trainer(tmp_path / "live").launch(30)
    local.sync(tmp_path)
    live.train(35)

    report = local.sync(tmp_path)

    assert (report.cached, actions(report), report.totals.points) == (1, ["updated"], 3)


def test_a_wiped_server_is_noticed_despite_the_cache(local, new_sqlite, tmp_path):
    Trainer(tmp_path / "run").launch()
    local.sync(tmp_path)
    other = Tracking(new_sqlite())
    other.import_(Trainer(tmp_path.parent / "elsewhere", seed=9).launch().folder)  # Its experiment has the same id.
    shutil.copy(other.uri.removeprefix("sqlite:///"), local.uri.removeprefix("sqlite:///"))

    assert actions(local.sync(tmp_path)) == ["created"]


def test_a_broken_file_is_reported_once_for_each_version(local, tmp_path):
    live = Trainer(tmp_path / "live").launch(10)
    broken = tmp_path / "trainer_state.json"
    statuses = []
    for text in ('{"log_history": [}}, "global_step": 1}', '{"log_history": [}}, "global_step": 22}'):
        broken.write_text(text)
        for _ in range(2):
            live.train(live.step + 5)
            statuses.append(local.sync(tmp_path).exit_status)

    assert statuses == [1, 0, 1, 0]


def test_a_lost_mount_is_an_error_and_closes_nothing(local, tmp_path, cache_home):
    root = tmp_path / "mount"
    Trainer(root / "run").launch(30)
    local.sync(root)
    before = local.everything()

    shutil.rmtree(root)
    with pytest.raises(UsageError, match="mounted"):
        local.sync(root, stale_after=timedelta(0))
    root.mkdir()
    shutil.rmtree(cache_home)
    for _ in range(2):
        report = local.sync(root, stale_after=timedelta(0))
        assert (report.exit_status, [each.path for each in report.omissions]) == (1, [str(root)])
    assert local.everything() == before


def test_a_root_that_was_always_empty_is_an_error_only_for_an_import(local, tmp_path):
    assert local.sync(tmp_path).exit_status == 0
    with pytest.raises(UsageError, match="holds no files"):
        local.import_(tmp_path)


def test_sync_has_no_default_store(tmp_path):
    with pytest.raises(UsageError, match="--tracking-uri"):
        importer.sync(tmp_path)


def test_an_overlapping_sync_leaves_at_once_and_speaks_up_after_an_hour(local, tmp_path, monkeypatch):
    Trainer(tmp_path / "run").launch()
    with locked(local, tmp_path / "run"):
        report = local.sync(tmp_path)
        assert (report.overlapped, report.warnings, report.exit_status) == (True, (), 0)

        later = time.time() + 3700
        monkeypatch.setattr(time, "time", lambda: later)
        [warning] = local.sync(tmp_path).warnings
        assert f"process {os.getpid()}" in warning
    assert actions(local.sync(tmp_path)) == ["created"]


def test_syncs_of_separate_folders_do_not_keep_each_other_out(local, tmp_path):
    Trainer(tmp_path / "run").launch()
    with locked(local, tmp_path / "run-2"):
        assert actions(local.sync(tmp_path / "run")) == ["created"]


def test_an_import_waits_for_the_lock(local, tmp_path):
    Trainer(tmp_path / "run").launch()
    held, stages = locked(local, tmp_path), []
    held.__enter__()

    def release(stage, *_):
        if not stages:
            held.__exit__(None, None, None)
        stages.append(stage)

    assert actions(local.import_(tmp_path, progress=release)) == ["created"]
    assert stages[0] == "Waiting for another importer"


def test_an_unwritable_cache_costs_only_a_warning(local, tmp_path, cache_home):
    Trainer(tmp_path / "run").launch()
    cache_home.parent.mkdir(exist_ok=True)
    cache_home.write_text("a file, so that not even root can make a folder here")

    report = local.sync(tmp_path)

    assert (actions(report), report.exit_status) == (["created"], 0)
    assert "XDG_CACHE_HOME" in report.warnings[0]


def test_a_damaged_cache_is_dropped(local, tmp_path, cache_home):
    Trainer(tmp_path / "run").launch()
    local.sync(tmp_path)
    for path in filter(Path.is_file, cache_home.rglob("*")):
        path.write_bytes(path.read_bytes()[:40])

    assert actions(local.sync(tmp_path)) == ["unchanged"]


def test_a_state_caught_while_it_is_written_is_no_failure(local, tmp_path):
    state = Trainer(tmp_path / "run", logs=False).launch(20).checkpoints[0] / "trainer_state.json"
    whole = state.read_bytes()
    state.write_bytes(whole[: len(whole) // 2])

    def finish_writing(stage, *_):
        if stage == "Writing":
            state.write_bytes(whole)

    assert local.sync(tmp_path, progress=finish_writing).exit_status == 0
    assert actions(local.sync(tmp_path)) == ["created"]


def test_only_the_last_training_of_a_growing_log_is_running(local, tmp_path):
    for seed in (1, 2):
        Trainer(tmp_path / "run", seed).launch(15)

    local.sync(tmp_path)

    assert sorted(run.status for run in local.runs()) == ["KILLED", "RUNNING"]


def test_a_sync_closes_no_run_outside_its_paths(local, tmp_path):
    Trainer(tmp_path / "theirs").launch(30)
    Trainer(tmp_path / "ours", seed=1).launch()
    local.sync(tmp_path / "theirs")

    local.sync(tmp_path / "ours", stale_after=timedelta(0))

    assert [run.status for run in local.runs()] == ["FINISHED", "RUNNING"]


def test_a_new_trial_of_a_sweep_reads_none_of_the_others(remote, tmp_path):
    for trial in range(3):
        Trainer(tmp_path / f"trial-{trial}", tweak=trial / 10, logs=False).launch(20)
        requests = []
        with proxy(remote.uri, lambda path, _, requests=requests: requests.append(path)) as url:
            assert actions(remote.sync(tmp_path / f"trial-{trial}", tracking_uri=url)) == ["created"]

    assert not [path for path in requests if "get-history" in path]
