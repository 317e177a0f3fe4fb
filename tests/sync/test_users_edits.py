"""What people do in MLflow outlasts every sync."""

import shutil

import pytest

from importer.errors import UsageError
from tests.support.tracking import actions
from tests.support.trainers import NO_STEP_YET, OUT_OF_MEMORY, PREEMPTED, Trainer, rolled_back

NOTE = "mlflow.note.content"


def test_a_rename_a_note_and_a_tag_survive_growth_and_superseding(remote, user, tmp_path):
    trainer = Trainer(tmp_path / "run").launch(30)
    remote.sync(tmp_path)
    first = remote.run().id
    user.update_run(first, name="the good one")
    user.set_tag(first, NOTE, "Ask Ada")
    user.set_tag(first, "reviewed", "yes")
    user.log_metric(first, "human_score", 4.5, step=1000)

    def edits():
        remote.sync(tmp_path)
        run = remote.run()
        return run.name, run.tags[NOTE], run.tags["reviewed"]

    trainer.train(55)
    assert (edits(), remote.run().id) == (("the good one", "Ask Ada", "yes"), first)
    assert remote.differences(tmp_path) == []
    trainer.print(PREEMPTED).launch(70)
    assert (edits(), remote.runs("superseded")[0].id) == (("the good one", "Ask Ada", "yes"), first)
    trainer.train()
    assert edits() == ("the good one", "Ask Ada", "yes")
    assert remote.differences(tmp_path) == []


def test_a_description_follows_the_training_until_a_user_removes_it(remote, user, tmp_path):
    trainer = Trainer(tmp_path / "run").launch(20)
    remote.sync(tmp_path)
    trainer.train(40)
    remote.sync(tmp_path)
    assert "step 40" in remote.run().tags[NOTE]

    user.delete_tag(remote.run().id, NOTE)
    for step in (60, 100):
        trainer.train(step)
        remote.sync(tmp_path)
    assert NOTE not in remote.run().tags


def test_a_deleted_run_stays_deleted_even_after_a_move(remote, user, tmp_path, cache_home):
    trainer = Trainer(tmp_path / "run").launch(40)
    remote.sync(tmp_path)
    user.delete_run(remote.run().id)
    trainer.train()
    shutil.rmtree(cache_home)

    assert actions(remote.sync(tmp_path)) == actions(remote.import_(tmp_path)) == ["skipped"]
    trainer.folder.rename(tmp_path / "moved")
    assert actions(remote.import_(tmp_path)) == ["skipped"]
    assert [run.deleted for run in remote.everything()] == [True]


def test_deleting_a_run_does_not_hide_the_next_attempt_in_its_folder(remote, user, tmp_path):
    Trainer(tmp_path / "run").launch(50)
    remote.sync(tmp_path)
    user.delete_run(remote.run().id)
    shutil.rmtree(tmp_path / "run")
    second = Trainer(tmp_path / "run", tweak=0.1).launch()

    assert [actions(remote.import_(tmp_path)) for _ in range(2)] == [["created"], ["unchanged"]]
    assert remote.run().curve() == second.losses


def test_a_deleted_launch_stays_deleted_when_its_parent_is_superseded(remote, user, tmp_path):
    trainer = Trainer(tmp_path / "run").launch(30).print(PREEMPTED).launch(55)
    remote.import_(tmp_path)
    user.delete_run(remote.runs("launch")[0].id)
    trainer.print(PREEMPTED).launch()

    assert [actions(remote.import_(tmp_path)) for _ in range(2)] == [["superseded"], ["unchanged"]]
    assert [(run.name, run.parent) for run in remote.runs("launch")] == [
        (f"run (launch {number})", remote.run().id) for number in (2, 3)
    ]


def test_other_peoples_runs_are_untouched(remote, user, tmp_path):
    theirs = user.create_run(user.create_experiment(remote.experiment), run_name="run").info.run_id
    user.log_param(theirs, "output_dir", str(tmp_path / "run"))
    user.log_metric(theirs, "loss", 9.0, step=5)
    [before] = remote.everything()
    rolled_back(tmp_path / "run")

    remote.undo(remote.sync(tmp_path).import_id)

    assert [run for run in remote.everything() if not run.deleted] == [before]


def test_a_deleted_experiment_is_named_with_the_remedy(remote, user, tmp_path):
    Trainer(tmp_path).launch()
    user.delete_experiment(user.create_experiment(remote.experiment))

    with pytest.raises(UsageError, match="is deleted; restore it"):
        remote.import_(tmp_path)


def test_a_restored_run_catches_up(remote, user, tmp_path):
    trainer = Trainer(tmp_path / "run").launch(40)
    remote.import_(tmp_path)
    run = remote.run().id
    user.delete_run(run)
    trainer.train()
    remote.sync(tmp_path)
    user.restore_run(run)
    (tmp_path / "notes.txt").write_text("any change")

    remote.sync(tmp_path)

    assert (remote.run().id, remote.run().status) == (run, "FINISHED")


def test_deleting_a_false_start_does_not_hide_the_training_that_follows(remote, user, tmp_path):
    trainer = Trainer(tmp_path / "run").print(NO_STEP_YET).print(OUT_OF_MEMORY)
    remote.sync(tmp_path)
    user.delete_run(remote.run().id)
    assert actions(remote.import_(tmp_path)) == ["skipped"]
    trainer.launch()

    assert [actions(remote.import_(tmp_path)) for _ in range(2)] == [["created"], ["unchanged"]]


def test_a_run_is_created_as_its_files_owner(anywhere, tmp_path):
    Trainer(tmp_path / "run").launch()

    anywhere.import_(tmp_path)

    assert anywhere.run().user == anywhere.run().tags["mlflow.user"] == tmp_path.owner()
