"""No duplicate run or point, however an archive is named, moved or cut down."""

import shutil
import tarfile

import pytest

from tests.support.samples import WRITERS
from tests.support.tracking import actions
from tests.support.trainers import NO_STEP_YET, OUT_OF_MEMORY, Trainer, age, rolled_back


@pytest.fixture
def archive(tmp_path):
    rolled_back(tmp_path / "archive" / "resumed", seed=1)
    Trainer(tmp_path / "archive" / "crashed", seed=2).launch(50).print(OUT_OF_MEMORY)
    return tmp_path / "archive"


def held(tracking):
    return [(run.id, run.status, run.params, run.points) for run in tracking.everything()]


def test_a_second_import_changes_nothing_even_without_the_cache(anywhere, archive, cache_home):
    assert actions(anywhere.import_(archive)) == ["created", "created"]
    before = anywhere.everything()
    shutil.rmtree(cache_home)

    again = anywhere.import_(archive)

    assert (actions(again), again.totals.requests, again.import_id) == (["unchanged", "unchanged"], 0, None)
    assert anywhere.everything() == before
    assert anywhere.differences(archive) == []


def test_a_trial_on_one_subfolder_then_the_whole_archive(local, archive, one_import):
    local.import_(archive / "resumed")

    assert actions(local.import_(archive)) == ["created", "unchanged"]
    assert local.meaning() == one_import(archive)


@pytest.mark.parametrize("parts", [["train.log"], ["checkpoint-80"], ["train.log", "trainer_state.json"]], ids="+".join)
def test_parts_of_a_training_then_all_of_it(local, tmp_path, parts):
    trainer = rolled_back(tmp_path / "run")
    for part in parts:
        local.import_(trainer.folder / part)

    local.import_(tmp_path)

    assert local.run().curve() == pytest.approx(trainer.losses, rel=1e-3)
    assert (local.run().tag("outcome"), len(local.runs("launch"))) == ("finished", 2)
    assert local.differences(tmp_path) == []


@pytest.mark.parametrize("part", ["train.log", "checkpoint-80", "trainer_state.json"])
def test_a_narrower_path_takes_nothing_away(local, tmp_path, part):
    rolled_back(tmp_path / "run")
    local.import_(tmp_path)
    before = local.everything()

    local.import_(tmp_path / "run" / part)

    assert local.everything() == before


def test_the_first_launchs_log_alone_does_not_bring_abandoned_points_back(local, tmp_path):
    trainer = Trainer(tmp_path / "run").launch(55).print(OUT_OF_MEMORY)
    first_log, trainer.log = trainer.log, trainer.folder / "second.log"
    trainer.launch(47)
    local.import_(tmp_path)
    before = local.everything()

    local.import_(first_log)

    assert local.everything() == before


def test_a_moved_archive_keeps_its_runs_and_goes_on_there(local, tmp_path):
    trainer = Trainer(tmp_path / "old" / "run").launch(40)
    local.import_(tmp_path / "old")
    before = local.run()
    shutil.move(tmp_path / "old", tmp_path / "new")
    trainer.folder = (tmp_path / "new" / "run").rename(tmp_path / "new" / "renamed")
    trainer.log = trainer.folder / "train.log"
    trainer.train()

    local.import_(tmp_path / "new")

    run = local.run()
    assert (run.id, run.tag("id"), run.tag("source")) == (before.id, before.tag("id"), str(trainer.folder))
    assert run.curve() == trainer.losses


def test_new_modification_times_change_nothing(local, archive):
    age(archive)
    local.import_(archive)
    before = local.everything()
    age(archive, days=1)

    local.import_(archive)

    assert local.everything() == before


def test_a_copy_is_reported_and_takes_over_when_the_original_goes(local, archive, tmp_path):
    local.import_(archive)
    before = local.everything()
    copy = shutil.copytree(archive, tmp_path / "copy", copy_function=shutil.copy)

    report = local.import_(copy)
    assert [run.reason for run in report.runs] == [f"is a copy of {archive / name}" for name in ("crashed", "resumed")]
    assert local.everything() == before

    stored = held(local)
    shutil.rmtree(archive)
    local.import_(copy)
    assert held(local) == stored
    assert [run.tag("source") for run in local.runs()] == [str(copy / "crashed"), str(copy / "resumed")]


def test_a_packed_archive_is_the_same_archive(local, archive, tmp_path):
    local.import_(archive)
    before = held(local)
    with tarfile.open(tmp_path / "packed.tar.gz", "w:gz") as packed:
        packed.add(archive, "archive")
    shutil.rmtree(archive)

    local.import_(tmp_path / "packed.tar.gz")

    assert held(local) == before


def test_a_rotated_log_is_not_a_new_training(local, tmp_path):
    first = Trainer(tmp_path / "run", seed=1).launch(15)
    local.import_(tmp_path)
    first.log.rename(first.folder / "train.log.1")
    Trainer(tmp_path / "run", seed=2).launch(15)

    local.import_(tmp_path)

    assert (len(local.runs()), local.runs("superseded")) == (2, [])


def test_a_moved_run_without_points_is_not_made_twice(local, tmp_path):
    Trainer(tmp_path / "old").print(NO_STEP_YET).print(OUT_OF_MEMORY)
    local.import_(tmp_path)
    (tmp_path / "old").rename(tmp_path / "new")

    local.import_(tmp_path)

    assert (local.run().tag("failure"), local.run().points) == ("cuda_oom", [])


def test_a_read_only_archive_is_left_as_it_was(local, archive):
    paths = [archive, *archive.rglob("*")]
    for path in paths:
        path.chmod(path.stat().st_mode & ~0o222)
    before = [(path, path.stat().st_ctime_ns) for path in paths]

    assert local.sync(archive).exit_status == 0
    assert [(path, path.stat().st_ctime_ns) for path in [archive, *archive.rglob("*")]] == before
    for path in paths:
        path.chmod(0o700)


@pytest.mark.parametrize("kept", [None, 0, 0.3, 0.9], ids=["purged", "emptied", "cut early", "cut late"])
def test_a_lost_log_removes_nothing(local, archive, kept):
    local.import_(archive)
    before = local.everything()
    for log in archive.glob("*/train.log"):
        text = log.read_bytes()
        log.unlink() if kept is None else log.write_bytes(text[: int(kept * len(text))])

    assert local.import_(archive).exit_status == 0
    assert local.everything() == before
    assert local.differences(archive) == []


@pytest.mark.parametrize("kept", [slice(100), slice(1000, None)], ids=["its head", "its tail"])
def test_what_is_left_of_an_only_log_makes_no_second_run(local, tmp_path, kept):
    trainer = Trainer(tmp_path / "run").launch(60)
    for checkpoint in trainer.checkpoints:
        shutil.rmtree(checkpoint)
    local.import_(tmp_path)
    before = held(local)
    trainer.log.write_bytes(trainer.log.read_bytes()[kept])

    local.import_(tmp_path)

    assert held(local) == before


def test_a_table_that_was_emptied_and_goes_on_extends_its_run(local, tmp_path):
    for steps in (range(10, 60, 10), range(60, 90, 10)):
        (tmp_path / "metrics.csv").write_text("step,loss\n" + "".join(f"{step},{9 / step}\n" for step in steps))
        local.sync(tmp_path)

    assert list(local.run().curve()) == list(range(10, 90, 10))


def test_a_training_goes_on_after_its_log_was_purged(local, tmp_path):
    trainer = Trainer(tmp_path / "run").launch(55).print(OUT_OF_MEMORY).launch(60)
    local.sync(tmp_path)
    trainer.log.unlink()
    trainer.log = tmp_path.parent / "out of sight.log"

    for step in (80, 100):
        trainer.train(step)
        local.sync(tmp_path)

    run = local.run()
    assert run.curve() == trainer.losses
    assert [run.tag(name) for name in ("outcome", "failures", "resumed", "launches")] == [
        "finished",
        "cuda_oom",
        "true",
        "2",
    ]
    assert [launch.status for launch in local.runs("launch")] == ["FAILED", "KILLED"]
    assert local.runs("superseded") == []


@pytest.mark.parametrize("together", [True, False])
def test_look_alikes_that_differ_only_in_run_time_stay_two(local, tmp_path, together):
    for owner, runtime in (("ada", 50.0), ("bob", 61.0)):
        Trainer(tmp_path / owner / "out", runtime=runtime, logs=False).launch()
        if not together:
            local.import_(tmp_path / owner)

    for _ in range(2):
        local.import_(tmp_path)

    assert sorted(run.curve("train_runtime")[100] for run in local.runs()) == [50.0, 61.0]
    assert len({run.tag("id") for run in local.runs()}) == len(local.everything()) == 2


def test_a_moved_sweep_of_look_alikes_keeps_each_run(local, tmp_path):
    for number in range(5):
        Trainer(tmp_path / "old" / f"trial-{number}", runtime=50.0 + number, logs=False).launch()
    local.import_(tmp_path)
    before = held(local)
    (tmp_path / "old").rename(tmp_path / "new")

    local.import_(tmp_path)

    assert held(local) == before
    assert all(run.tag("source") == str(tmp_path / "new" / run.name) for run in local.runs())


def test_two_equal_starts_in_one_log_stay_two(local, tmp_path):
    for _ in range(2):
        Trainer(tmp_path / "run").launch(15).print(OUT_OF_MEMORY)
        local.sync(tmp_path)

    assert set(actions(local.import_(tmp_path))) <= {"unchanged", "updated"}
    assert len(local.runs()) == len(local.everything()) == 2


def test_equal_values_logged_at_another_time_are_another_training(local, tmp_path):
    for owner, start in (("ada", 1_700_000_000), ("bob", 1_700_012_345)):
        (tmp_path / owner).mkdir()
        rows = (f"{step},{1 / step},{start + step}\n" for step in range(1, 9))
        (tmp_path / owner / "metrics.csv").write_text("step,loss,timestamp\n" + "".join(rows))

        assert actions(local.import_(tmp_path / owner)) == ["created"]


def test_equal_values_with_other_params_are_another_training(local, tmp_path):
    for owner, rate in (("ada", 0.1), ("bob", 0.2)):
        Trainer(tmp_path / owner / "out", arguments={"learning_rate": rate}, logs=False).launch(40)

        assert actions(local.import_(tmp_path / owner)) == ["created"]


def test_a_file_that_a_longer_training_overwrote_keeps_its_old_run(local, tmp_path):
    for seed, steps in enumerate((10, 20)):
        WRITERS["csv"](tmp_path, steps, seed)

        assert actions(local.import_(tmp_path)) == ["created"]


def test_a_run_made_from_a_log_is_carried_on_by_the_checkpoints_that_outlive_it(local, tmp_path):
    trainer = Trainer(tmp_path / "run").launch(15)
    local.sync(tmp_path)
    trainer.train().log.unlink()

    local.sync(tmp_path)

    assert (len(local.everything()), local.run().status) == (1, "FINISHED")


def test_a_state_read_alone_does_not_lengthen_an_abandoned_launch(local, tmp_path):
    trainer = Trainer(tmp_path / "run", deterministic=True).launch(45).print(OUT_OF_MEMORY).launch(50)
    local.import_(tmp_path)
    trainer.train(60)

    local.import_(trainer.folder / "checkpoint-60")

    assert (max(local.run().curve()), max(local.runs("launch")[0].curve())) == (60, 45)


def test_a_lost_file_of_arguments_supersedes_nothing(local, tmp_path):
    trainer = Trainer(tmp_path / "run", arguments={"learning_rate": 0.1, "save_steps": 0.2}).launch()
    local.import_(tmp_path)
    before = local.everything()
    (trainer.folder / "training_args.json").unlink()

    local.import_(tmp_path)

    assert local.everything() == before
