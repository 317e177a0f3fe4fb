"""Trainings that MLflow's own callback logged are not imported a second time."""

import pytest

from tests.support.tracking import actions
from tests.support.trainers import Trainer


@pytest.fixture
def trainer(tmp_path, experiment):
    return Trainer(tmp_path / f"out-{experiment}", logs=False)  # The shared server holds other tests' live runs.


@pytest.fixture
def log_live(user, experiment, trainer):
    from mlflow.entities import Metric, Param

    elsewhere = user.create_experiment(f"{experiment}-live")

    def log(losses, status="FINISHED"):
        run = user.create_run(elsewhere).info.run_id
        points = [Metric("loss", value, 1, step) for step, value in losses.items()]
        user.log_batch(run, points, [Param("output_dir", f"./outputs/{trainer.folder.name}/")])
        user.update_run(run, status)
        return run

    return log


def between(losses, first, last):
    return {step: value for step, value in losses.items() if first <= step <= last}


def test_equal_values_in_another_experiment_are_the_proof(remote, trainer, log_live):
    run = log_live(trainer.launch().losses)

    [report] = remote.import_(trainer.folder).runs

    assert (report.action, remote.everything()) == ("skipped", [])
    assert run in report.reason
    assert remote.differences(trainer.folder) == []


def test_a_live_run_for_each_launch_covers_it_too(remote, trainer, log_live):
    log_live(trainer.launch(55).losses)
    log_live(between(trainer.launch().losses, 41, 100))

    assert actions(remote.import_(trainer.folder)) == ["skipped"]


def test_a_shared_output_folder_is_no_proof(remote, trainer, log_live):
    log_live({step: value + 0.01 for step, value in trainer.launch().losses.items()})

    assert actions(remote.import_(trainer.folder)) == ["created"]


def test_a_training_covered_only_in_part_is_imported(remote, trainer, log_live):
    log_live(between(trainer.launch().losses, 0, 60))

    assert actions(remote.import_(trainer.folder)) == ["created"]


def test_a_callback_that_lags_the_files_is_waited_for(remote, trainer, log_live):
    log_live(between(trainer.launch(60).losses, 0, 50), "RUNNING")

    assert actions(remote.sync(trainer.folder)) == ["skipped"]


def test_a_sync_needs_the_proof_only_once(remote, trainer, log_live):
    log_live(trainer.launch().losses)
    remote.sync(trainer.folder)
    (trainer.folder / "notes.txt").write_text("any change")

    assert (remote.sync(trainer.folder).cached, remote.everything()) == (1, [])
