"""How a training ended, and when it ran."""

import math

import pytest

from importer.model import Cause, Ending, Outcome, Series, Setup
from tests.support.accounts import MINUTE, NOON, checkpoint, launch, log, losses, only, state

POINTS = losses(10, 100)


@pytest.mark.parametrize(
    ("fields", "outcome", "cause"),
    [
        ({"ending": Ending.FINISHED}, Outcome.FINISHED, None),
        ({"setup": Setup(planned_steps=100)}, Outcome.FINISHED, None),
        ({}, Outcome.UNFINISHED, None),
        ({"ending": Ending.UNTOLD}, Outcome.UNKNOWN, None),
        ({"ending": Ending.UNTOLD, "setup": Setup(planned_steps=200)}, Outcome.UNFINISHED, None),
        ({"cause": Cause.CUDA_OOM}, Outcome.FAILED, Cause.CUDA_OOM),
        ({"cause": Cause.TIMEOUT}, Outcome.KILLED, Cause.TIMEOUT),
        ({"cause": Cause.EXCEPTION, "setup": Setup(planned_steps=100)}, Outcome.FINISHED, None),
        ({"cause": Cause.DISK_FULL, "saving": True, "ending": Ending.FINISHED}, Outcome.FAILED, Cause.DISK_FULL),
    ],
)
def test_the_outcome_of_one_launch(fields, outcome, cause):
    training = only(log("train.log", launch(POINTS, **fields)))
    assert (training.outcome, training.failure and training.failure.cause) == (outcome, cause)


@pytest.mark.parametrize(("first", "last", "finished"), [(0, 9, True), (1, 10, True), (1, 9, False)])
def test_epochs_count_from_zero_or_one(first, last, finished):
    table = launch(losses(first, last, every=1), counts_epochs=True, setup=Setup(planned_epochs=10))
    assert (only(log("table.csv", table)).outcome is Outcome.FINISHED) == finished


def test_the_total_may_come_from_another_source():
    console = log("train.log", launch(losses(10, 130)))
    assert only(checkpoint("out", 100, POINTS, max_steps=130), console).outcome is Outcome.FINISHED


def test_a_launch_without_a_step_cannot_undo_a_finish():
    done, slip = launch(POINTS, ending=Ending.FINISHED), launch(cause=Cause.USAGE_ERROR, began_training=False)
    training = only(log("train.log", done, slip))
    assert (training.outcome, training.launches[1].failure.cause) == (Outcome.FINISHED, Cause.USAGE_ERROR)


@pytest.mark.parametrize(
    ("loss", "norm", "step"),
    [
        ([1, math.nan, math.inf], [1, 1, 1], 2),
        ([1, math.nan, 1], [1, math.inf, 1], None),
        ([1, 1, 0], [1, math.nan, math.nan], 2),
        ([1, 1, 1], [1, 1, math.inf], None),
    ],
)
def test_a_training_diverged_where_it_did_not_recover(loss, norm, step):
    series = {"loss": Series.of([1, 2, 3], loss), "grad_norm": Series.of([1, 2, 3], norm)}
    assert only(log("train.log", launch(series=series))).diverged_at == step


def times(training):
    return training.series["loss"].times.tolist()


def test_logged_times_are_kept():
    training = only(log("train.log", launch(POINTS, minute=-500)))
    assert (times(training)[0], training.times_estimated) == (NOON - 500 * MINUTE, False)


def test_without_elapsed_times_no_duration_is_invented():
    training = only(checkpoint("out", 100, POINTS, minute=7))
    assert {*times(training), training.started, training.ended} == {NOON + 7 * MINUTE}
    assert training.times_estimated


def test_the_run_time_is_spread_over_the_steps_and_ends_when_the_file_was_written():
    training = only(state("out/trainer_state.json", POINTS, runtime=100))
    assert times(training) == [NOON - seconds * 1000 for seconds in range(90, -1, -10)]


def test_launches_of_one_log_follow_each_other():
    first = launch(POINTS, elapsed=Series.of([100], [60]))
    second = launch(losses(110, 200), elapsed=Series.of([200], [120]), resumed=True, resumed_from=100)
    spans = [(each.started - NOON, each.ended - NOON) for each in only(log("train.log", first, second)).launches]
    assert spans == [(-3 * MINUTE, -2 * MINUTE), (-2 * MINUTE, 0)]


@pytest.mark.parametrize(("patience", "outcome"), [("2", Outcome.FINISHED), ("5", Outcome.UNFINISHED)])
def test_a_table_that_ran_out_of_patience_has_stopped_early(patience, outcome):
    series = {"metrics/mAP50-95B": Series.of([1, 2, 3, 4], [0.1, 0.5, 0.4, 0.3])}
    table = launch(series=series, counts_epochs=True, setup=Setup({"patience": patience}, planned_epochs=100))
    assert only(log("results.csv", table)).outcome is outcome
