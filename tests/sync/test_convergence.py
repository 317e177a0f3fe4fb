"""However syncs fall between a training's writes, the end equals one import of the final files."""

import json
import random
import shutil
from datetime import timedelta
from pathlib import Path

import pytest

from tests.support.samples import WRITERS, event_file
from tests.support.trainers import NO_STEP_YET, OUT_OF_MEMORY, PREEMPTED, Trainer, age

SNAPSHOTS = Path(__file__).parents[1] / "data" / "snapshots"


def bar(step):
    return f"\r{step:3}%|#         | {step}/100 [00:01<00:01,  2.00it/s]"


def test_five_recorded_launches_cost_at_most_one_superseded_run(anywhere, tmp_path, one_import):
    for snapshot in sorted(SNAPSHOTS.iterdir()):
        shutil.rmtree(tmp_path / "run", ignore_errors=True)
        shutil.copytree(snapshot, tmp_path / "run", copy_function=shutil.copy)
        assert anywhere.sync(tmp_path).exit_status == 0

    assert anywhere.meaning() == one_import(tmp_path)
    assert len(anywhere.runs("superseded")) <= 1
    assert anywhere.differences(tmp_path) == []


@pytest.mark.parametrize("seed", range(12))
def test_random_crashes_synced_at_random_moments(local, tmp_path, one_import, cache_home, seed):
    dice = random.Random(seed)
    trainer = Trainer(tmp_path / "run", seed, keep=dice.choice([1, 2, 9]), deterministic=dice.random() < 0.3)

    def sometimes_sync(chance=0.012):
        if dice.random() < chance:
            if dice.random() < 0.2:
                shutil.rmtree(cache_home, ignore_errors=True)
            local.sync(tmp_path, stale_after=timedelta(hours=dice.choice([0, 24, 24, 24])))

    trainer.watcher = sometimes_sync
    for crash in sorted(dice.sample(range(21, 100), dice.randint(1, 4))):
        trainer.launch(crash).print(dice.choice([OUT_OF_MEMORY, PREEMPTED, "\n"]))
        sometimes_sync(0.5)
    if dice.random() < 0.7:
        trainer.launch()
    local.sync(tmp_path, stale_after=timedelta(0))

    assert local.meaning() == one_import(tmp_path)
    assert local.run().curve() == pytest.approx(trainer.losses, rel=1e-3)
    assert local.differences(tmp_path) == []


def test_a_late_rollback_supersedes_the_run_and_links_both(local, tmp_path):
    trainer = Trainer(tmp_path / "run").launch(55)
    local.sync(tmp_path)
    first = local.run()
    trainer.print(PREEMPTED).launch()

    [report] = local.sync(tmp_path).runs

    run, [old] = local.run(), local.runs("superseded")
    assert report.action == "superseded"
    assert "has a point that a resume abandoned at step 45" in report.reason
    assert (old.id, old.points, old.status) == (first.id, first.points, "KILLED")
    assert (old.parent, old.tag("superseded_by"), run.tag("supersedes")) == (run.id, run.id, old.id)
    assert (run.tag("id"), run.tag("import")) == (first.tag("id"), first.tag("import"))
    assert [(launch.parent, launch.tag("import")) for launch in local.runs("launch")] == [
        (run.id, run.tag("import"))
    ] * 2
    assert run.curve() == trainer.losses


def test_a_replay_that_gives_the_same_values_supersedes_nothing(local, tmp_path):
    trainer = Trainer(tmp_path / "run", deterministic=True).launch(55)
    local.sync(tmp_path)
    trainer.print(PREEMPTED).launch()

    local.sync(tmp_path)

    assert local.runs("superseded") == []


def test_after_a_rollback_the_run_waits_at_the_newest_checkpoint(local, tmp_path):
    trainer = Trainer(tmp_path / "run").launch(30).print(PREEMPTED).launch(55)
    local.sync(tmp_path)
    assert (max(local.run().curve()), local.run().status) == (40, "RUNNING")
    assert [(max(each.curve()), each.status) for each in local.runs("launch")] == [(30, "KILLED"), (55, "RUNNING")]
    assert local.differences(tmp_path) == []

    trainer.print(PREEMPTED).launch(75)
    local.sync(tmp_path)
    assert max(local.run().curve()) == 60

    age(tmp_path)
    local.sync(tmp_path)
    assert (max(local.run().curve()), local.runs("superseded")) == (75, [])


def test_a_changed_param_supersedes_the_run(local, tmp_path):
    trainer = Trainer(tmp_path / "run", arguments={"learning_rate": 0.1}).launch(40)
    local.sync(tmp_path, stale_after=timedelta(0))
    Trainer(trainer.folder, arguments={"learning_rate": 0.05}).launch()

    [report] = local.sync(tmp_path).runs

    assert report.reason == "param learning_rate is '0.1' on the server and '0.05' in the files"
    assert [run.params["learning_rate"] for run in (local.run(), *local.runs("superseded"))] == ["0.05", "0.1"]


def test_a_shorter_attempt_with_the_same_seed_takes_a_wiped_folders_place(local, tmp_path, one_import):
    Trainer(tmp_path / "run").launch(55).print(OUT_OF_MEMORY).launch()
    local.sync(tmp_path)
    shutil.rmtree(tmp_path / "run")
    Trainer(tmp_path / "run", total=40, tweak=0.1).launch()

    local.sync(tmp_path)

    assert local.meaning() == one_import(tmp_path)


def test_a_longer_plan_at_a_resume_supersedes_nothing(local, tmp_path):
    Trainer(tmp_path / "run", logs=False).launch(40)
    local.sync(tmp_path)
    Trainer(tmp_path / "run", logs=False, total=120).launch()

    local.sync(tmp_path)

    assert (local.run().params["max_steps"], local.runs("superseded")) == ("120", [])


def test_a_run_without_points_is_claimed_through_any_of_the_trainings_files(local, tmp_path, one_import):
    (tmp_path / "job.err").write_text(NO_STEP_YET + "".join(bar(step) for step in range(1, 11)))
    local.sync(tmp_path, stale_after=timedelta(0))
    first = local.run().id
    (tmp_path / "job.out").write_text("{'loss': 2.5, 'epoch': 0.05}\n{'loss': 2.25, 'epoch': 0.1}\n")

    local.sync(tmp_path, stale_after=timedelta(0))

    assert (local.run().id, local.meaning()) == (first, one_import(tmp_path))


def test_a_log_that_leaves_its_neighbour_with_its_first_step_takes_nothing_along(local, tmp_path, one_import):
    Trainer(tmp_path / "run", seed=1).launch(15).log.rename(tmp_path / "run" / "slurm-1.out")
    second = Trainer(tmp_path / "run", seed=2)
    second.log = second.folder / "slurm-2.out"
    second.print(NO_STEP_YET)
    local.sync(tmp_path)
    assert local.run().tag("launches") == "2"
    second.train(15)

    local.sync(tmp_path, stale_after=timedelta(0))

    assert local.meaning() == one_import(tmp_path)


def test_a_writer_that_logs_each_step_over_and_over_costs_one_superseded_run(local, tmp_path, one_import):
    events = [("loss", step, 1 / step + again / 100) for step in range(1, 5) for again in range(2)]

    for count in (1, 3, 5, 7, 8):
        (tmp_path / "events.out.tfevents.1700000000.node.1.0").write_bytes(event_file(events[:count]))
        local.sync(tmp_path)
    local.sync(tmp_path, stale_after=timedelta(0))

    assert (local.meaning(), len(local.runs("superseded"))) == (one_import(tmp_path), 1)


def test_a_log_that_was_out_of_reach_for_a_while_is_believed_again(local, tmp_path, one_import):
    trainer = Trainer(tmp_path / "in" / "run").launch(30).print(OUT_OF_MEMORY).launch(45)
    local.sync(tmp_path / "in")
    trainer.log = trainer.log.rename(tmp_path / "away.log")
    trainer.train(60)
    local.sync(tmp_path / "in")
    trainer.print(PREEMPTED).launch().log.rename(trainer.folder / "train.log")

    local.sync(tmp_path / "in")

    assert local.meaning() == one_import(tmp_path / "in")
    assert [launch.tag("failure") for launch in local.runs("launch")] == ["cuda_oom", "preempted", None]
    assert json.loads(local.run().tag("record"))["fullest"] is None


@pytest.mark.parametrize("format", ["csv", "jsonl", "tensorboard", "wandb"])
def test_a_file_of_any_format_synced_at_random_bytes(local, tmp_path, one_import, format):
    path = WRITERS[format](tmp_path / "run", 30)
    whole = path.read_bytes()

    for size in [*sorted(random.Random(format).sample(range(len(whole)), 5)), len(whole)]:
        path.write_bytes(whole[:size])
        assert local.sync(tmp_path).exit_status == 0
    local.sync(tmp_path, stale_after=timedelta(0))

    assert (local.meaning(), len(local.everything())) == (one_import(tmp_path), 1)


def test_a_last_step_that_was_written_again_is_corrected_once_the_training_is_quiet(local, tmp_path):
    for last in (0.3, 0.25):
        (tmp_path / "metrics.csv").write_text(f"step,loss\n1,0.9\n2,0.7\n3,0.5\n4,{last}\n")
        local.sync(tmp_path)
    assert local.runs("superseded") == []

    local.sync(tmp_path, stale_after=timedelta(0))

    assert local.run().curve()[4] == 0.25


def test_a_new_file_that_leaves_fewer_params_is_no_loss(local, tmp_path):
    trainer = Trainer(tmp_path / "run", logs=False).launch(20)
    (trainer.folder / "args.json").write_text('{"lr": 0.1, "epochs": 2, "batch_size": 8, "seed": 1}')
    local.import_(tmp_path)
    (trainer.folder / "args.json").write_text('{"lr": 0.2, "epochs": 2}')
    trainer.train(40)

    local.import_(tmp_path)

    assert local.run().params["lr"] == "0.2"
