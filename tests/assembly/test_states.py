"""Which states are one training."""

import math

from importer.model import Evidence, Outcome, Resume
from tests.support.accounts import assemble, checkpoint, curve, files_of, losses, only, state

FIRST = losses(10, 1000)
REPLAYED = losses(10, 100) | losses(110, 1000, seed=1)


def evaluations(seconds):
    return [{"step": step, "eval_loss": 1.0, "eval_runtime": seconds} for step in range(50, 1001, 50)]


def test_checkpoints_and_the_final_state_are_one_training():
    training = only(
        checkpoint("out", 50, FIRST), checkpoint("out", 900, FIRST), state("out/trainer_state.json", FIRST, runtime=9)
    )
    assert (training.name, training.outcome, curve(training)) == ("out", Outcome.FINISHED, FIRST)
    assert len(training.fingerprints) == 1


def test_a_longer_plan_does_not_make_another_training():
    training = only(checkpoint("out", 100, FIRST, max_steps=100), checkpoint("out", 300, FIRST, max_steps=500))
    assert (training.outcome, training.planned_steps) == (Outcome.UNFINISHED, 500)


def test_a_reused_folder_holds_each_training_apart():
    other = losses(10, 200, seed=5)
    trainings = assemble(checkpoint("out", 300, FIRST), checkpoint("out", 100, other), checkpoint("out", 200, other))
    assert sorted(training.last_step for training in trainings) == [200, 300]


def test_trainings_that_both_diverged_at_once_differ_by_their_steps():
    def broken(every):
        return [{"step": step, "loss": 0.0, "grad_norm": math.nan} for step in range(every, 301, every)]

    assert (
        len(assemble(checkpoint("out", 200, {}, extra=broken(25)), checkpoint("out", 300, {}, extra=broken(10)))) == 2
    )


def test_not_a_number_equals_itself():
    rows = [{"step": step, "grad_norm": math.nan} for step in FIRST]
    assert only(checkpoint("out", 100, FIRST, extra=rows), checkpoint("out", 200, FIRST, extra=rows)).last_step == 200


def test_a_checkpoint_from_before_the_first_logged_step_joins_by_its_plan():
    late = losses(500, 1000, every=500)
    assert only(checkpoint("out", 100, late), checkpoint("out", 1000, late)).last_step == 1000


def test_one_seed_in_two_folders_stays_two_trainings_by_its_run_times():
    trainings = assemble(
        checkpoint("a/out", 200, FIRST, extra=evaluations(1.5)), checkpoint("b/out", 200, FIRST, extra=evaluations(1.7))
    )
    assert [training.forked_from for training in trainings] == [None, None]


def test_a_copy_joins_its_original():
    training = only(state("out/trainer_state.json", FIRST, runtime=9), checkpoint("backup/2021/out", 300, FIRST))
    assert training.path == "/archive/out"
    assert len(files_of(training)) == 2


def test_an_evaluation_after_training_does_not_split_the_final_state_from_its_checkpoint():
    def evaluated(value):
        return [{"step": 100, "eval_loss": value}]

    final = state("out/trainer_state.json", FIRST, step=100, runtime=9, extra=evaluated(0.5))
    assert curve(only(checkpoint("out", 100, FIRST, extra=evaluated(0.7)), final), "eval_loss") == {100: 0.5}


def test_a_checkpoint_that_a_replay_has_not_yet_overwritten_is_abandoned():
    training = only(checkpoint("out", 100, FIRST), checkpoint("out", 200, REPLAYED), checkpoint("out", 300, FIRST))
    assert curve(training) == {step: value for step, value in REPLAYED.items() if step <= 200}
    assert training.resumes == (Resume(100, Evidence.LOGGED),)
    assert curve(training.launches[0])[300] == FIRST[300]


def test_a_training_that_went_on_in_another_folder_is_one():
    training = only(checkpoint("first", 100, FIRST), checkpoint("second", 300, FIRST))
    assert training.last_step == 300


def test_going_on_from_a_finished_training_is_a_fork():
    parent, fork = assemble(checkpoint("base", 100, FIRST, max_steps=100), checkpoint("longer", 300, FIRST))
    assert (parent.outcome, parent.last_step, parent.forked_from) == (Outcome.FINISHED, 100, None)
    assert fork.forked_from == "/archive/base/checkpoint-100"


def test_a_branch_from_an_older_checkpoint_is_a_fork_and_abandons_nothing():
    parent, fork = assemble(
        checkpoint("base", 100, FIRST), checkpoint("base", 300, FIRST), checkpoint("branch", 200, REPLAYED)
    )
    assert (parent.last_step, parent.rolled_back) == (300, False)
    assert (fork.forked_from, fork.resumes) == ("/archive/base/checkpoint-100", (Resume(100, Evidence.LOGGED),))


def test_rotation_and_growth_leave_the_fingerprint_alone():
    assert only(checkpoint("out", 100, FIRST)).fingerprints == only(checkpoint("out", 900, FIRST)).fingerprints


def test_the_fingerprint_rule_is_the_one_that_stored_runs_were_made_with():
    (fingerprint,) = only(checkpoint("out", 100, {10: 2.5})).fingerprints
    assert (fingerprint.digest, fingerprint.place) == ("37e88107456876142f9aba42", "/archive/out")


def test_a_resume_that_evaluates_its_checkpoint_again_stays_in_the_training():
    def evaluations(runtime):
        return [{"step": step, "eval_runtime": seconds} for step, seconds in ((0, 1.5), (100, runtime))]

    points = losses(10, 200)
    before, after = (checkpoint("out", step, points, extra=evaluations(step / 50)) for step in (100, 200))
    assert len(only(before, after).launches) == 1


def test_not_a_number_before_a_rollback_is_not_where_the_states_part():
    first, replayed = ({**points, 20: math.nan} for points in (FIRST, REPLAYED))
    assert only(checkpoint("out", 300, first), checkpoint("out", 200, replayed, minute=5)).last_step == 200


def test_equal_histories_that_name_other_output_folders_are_no_copies():
    states = (checkpoint(name, 200, FIRST, best_model_checkpoint=f"/runs/{name}/checkpoint-100") for name in "ab")
    assert len(assemble(*states)) == 2
