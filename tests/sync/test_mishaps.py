"""Bad networks, kills, full disks and rival importers: no duplicate, nothing lost, and the next run completes."""

import os
import random
import signal
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest

from importer.errors import StoreError
from importer.uploader.stores.api import server as transport
from importer.uploader.stores.sql import sqlite
from importer.uploader.writing import Writer
from tests.support.proxy import LOSE_REPLY, REFUSE, RESET, proxy
from tests.support.tracking import Tracking, actions
from tests.support.trainers import OUT_OF_MEMORY, PREEMPTED, Trainer, rolled_back

KILLING = Path(__file__).with_name("killing.py")


def disk_full_after(size):
    return f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size}))"


@pytest.fixture
def archive(tmp_path):
    rolled_back(tmp_path / "archive" / "resumed", seed=1)
    Trainer(tmp_path / "archive" / "crashed", seed=2).launch(50).print(OUT_OF_MEMORY)
    return tmp_path / "archive"


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr(transport, "_BACKOFF", lambda _: 0.001)


@pytest.mark.usefixtures("quick_retries")
def test_a_bad_network_costs_no_run_and_no_point(remote, archive, one_import):
    dice, faults = random.Random(4), [LOSE_REPLY, LOSE_REPLY, RESET, 429, 500, 503]

    with proxy(remote.uri, lambda *_: dice.choice(faults) if dice.random() < 0.35 else None) as url:
        assert remote.import_(archive, tracking_uri=url).exit_status == 0
        assert remote.differences(archive, tracking_uri=url) == []

    assert remote.meaning() == one_import(archive)
    assert len(remote.everything()) == 4


@pytest.mark.usefixtures("quick_retries")
def test_a_lost_reply_to_every_create_makes_no_twin(remote, archive):
    with proxy(remote.uri, lambda path, _: LOSE_REPLY if path.endswith("runs/create") else None) as url:
        assert actions(remote.import_(archive, tracking_uri=url)) == ["created", "created"]

    assert len(remote.everything()) == 4


@pytest.mark.usefixtures("quick_retries")
def test_a_server_that_goes_down_ends_the_sync_and_the_next_completes_it(remote, archive, one_import, monkeypatch):
    monkeypatch.setattr(transport, "PATIENCE", 0.05)
    with proxy(remote.uri, lambda _, body: 503 if down and b'"metrics"' in body else None) as url:
        down = True
        with pytest.raises(StoreError) as raised:
            remote.sync(archive, tracking_uri=url)
        down = False
        remote.sync(archive, tracking_uri=url)

    assert raised.value.exit_status == 3
    assert remote.differences(archive) == []
    assert len(remote.everything()) == 4


def test_kill_9_at_one_moment_after_another(anywhere, tmp_path, one_import):
    trainer = Trainer(tmp_path / "resumed", seed=1).launch(55)
    anywhere.sync(tmp_path)
    trainer.print(PREEMPTED).launch()
    Trainer(tmp_path / "new", seed=2).launch()

    tries = 5 if anywhere.uri.startswith("http") else 1  # A request lasts, but a killed transaction leaves nothing.
    process = anywhere.start("sync", tmp_path, program=[KILLING, "often", tries])
    kills, errors = process.communicate()

    assert (process.returncode, errors, int(kills) >= 4) == (0, "", True)
    assert anywhere.meaning() == one_import(tmp_path)
    assert len(anywhere.runs("superseded")) == 1
    assert anywhere.differences(tmp_path) == []


@pytest.mark.parametrize("calls", range(4))
def test_a_supersede_that_is_cut_at_any_write_keeps_users_edits(remote, user, tmp_path, monkeypatch, calls):
    trainer = Trainer(tmp_path / "run").launch(55)
    remote.sync(tmp_path)
    user.update_run(remote.run().id, name="mine")
    trainer.print(PREEMPTED).launch()
    allowed = iter(range(calls))

    def mortal(write):
        return lambda *arguments: write(*arguments) if next(allowed, None) is not None else 1 / 0

    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Writer, "create", mortal(Writer.create))
        patch.setattr(Writer, "update", mortal(Writer.update))
        remote.sync(tmp_path)
    remote.sync(tmp_path)

    assert (remote.run().name, remote.run().curve()) == ("mine", trainer.losses)
    assert (len(remote.runs("launch")), len(remote.runs("superseded"))) == (2, 1)


def test_a_run_is_not_retired_for_a_successor_that_the_server_refused(remote, tmp_path):
    trainer = Trainer(tmp_path / "run").launch(55)
    remote.sync(tmp_path)
    trainer.print(PREEMPTED).launch()

    with proxy(remote.uri, lambda _, body: REFUSE if b'"metrics"' in body else None) as url:
        report = remote.sync(tmp_path, tracking_uri=url)
    assert (actions(report), report.exit_status, remote.runs("superseded")) == (["failed"], 1, [])

    remote.sync(tmp_path)
    assert (remote.run().curve(), len(remote.runs("superseded"))) == (trainer.losses, 1)


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_sync_leaves_no_lock_and_no_traceback(local, archive, stop):
    _, errors = local.start("sync", archive, program=[KILLING, "once", int(stop), 4]).communicate()
    assert "Traceback" not in errors

    report = local.sync(archive)

    assert not report.overlapped and report.runs
    assert local.differences(archive) == []


def test_a_locked_database_is_named_and_the_next_run_completes(local, archive, monkeypatch):
    monkeypatch.setattr(sqlite, "LOCK_PATIENCE", 0.05)
    with closing(sqlite3.connect(local.uri.removeprefix("sqlite:///"))) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(StoreError, match="locked"):
            local.sync(archive)

    assert actions(local.sync(archive)) == ["created", "created"]


def test_a_full_disk_ends_with_one_line_and_the_next_run_completes(local, tmp_path, one_import):
    Trainer(tmp_path / "run", total=2000, logs=False).launch()
    room = os.path.getsize(local.uri.removeprefix("sqlite:///")) + 16_384
    process = local.start("sync", tmp_path, first=disk_full_after(room))

    _, errors = process.communicate()

    assert (process.returncode, len(errors.splitlines()), "disk" in errors) == (3, 1, True)
    local.sync(tmp_path)
    assert local.meaning() == one_import(tmp_path)


def test_a_server_is_filled_from_a_host_that_can_write_no_file(remote, archive):
    process = remote.start("sync", archive, first=disk_full_after(0))

    _, errors = process.communicate()

    assert (process.returncode, len(errors.splitlines()), "XDG_CACHE_HOME" in errors) == (0, 1, True)
    assert remote.differences(archive) == []


def test_two_hosts_that_both_create_are_down_to_one_run_after_the_next_pass(remote, archive, tmp_path, one_import):
    both_looked = threading.Barrier(2, timeout=60)
    looked = threading.Event()

    def hold_first_creates(path, _):
        if path.endswith("experiments/create") and not looked.is_set():
            both_looked.wait()
            looked.set()

    with proxy(remote.uri, hold_first_creates) as url:
        shared = Tracking(url, remote.experiment)
        hosts = [shared.start("sync", archive, "--stale-after", "0s", cache=tmp_path / host) for host in "ab"]
        assert [host.communicate()[1] for host in hosts] == ["", ""]
        assert len(remote.runs()) == 4
        for host in "ab":
            shared.start("sync", archive, "--stale-after", "0s", cache=tmp_path / host).communicate()

    assert remote.meaning() == one_import(archive)
    assert remote.differences(archive) == []


def test_four_importers_fill_one_experiment_side_by_side(anywhere, tmp_path, one_import):
    for seed in range(8):
        rolled_back(tmp_path / f"team-{seed % 4}" / f"run-{seed}", seed=seed)

    importers = [anywhere.start("import", folder) for folder in sorted(tmp_path.iterdir())]

    assert [(each.communicate()[1], each.returncode) for each in importers] == [("", 0)] * 4
    assert anywhere.meaning() == one_import(tmp_path)
    assert set(actions(anywhere.import_(tmp_path))) == {"unchanged"}
