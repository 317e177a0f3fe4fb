"""A step that goes back is a rollback, a fresh start, a second writer or another axis."""

import pytest

from tests.support.formats import lines, points, read
from tests.support.samples import event_file

FIRST, FRESH = (None, None), (False, None)


def starts(content):
    return [(trace.resumed, trace.resumed_from) for trace in read(content).traces]


def losses(steps, counter="step"):
    return lines(*({counter: step, "loss": 1 / (row + 1)} for row, step in enumerate(steps)))


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        pytest.param([10, 20, 30, 40, 30, 40, 50], [FIRST, (True, 20)], id="a rollback"),
        pytest.param([10, 20, 30, 10, 20], [FIRST, FRESH], id="a fresh start"),
        pytest.param([10, 20, 30, 200, 100, 200], [FIRST, FRESH], id="a fresh start that logs less often"),
        pytest.param([0, 1, 2, 3, 1, 2], [FIRST, (True, 0)], id="a rollback to the first of steps from 0"),
        pytest.param([510, 520, 530, 510, 520], [FIRST, (True, 500)], id="two resumes from one checkpoint"),
        pytest.param([1, 2, 1, 50, 100], [FIRST, FRESH], id="a short launch before a long one"),
        pytest.param([10, 10, 20, 20, 30, 30], [FIRST], id="two writers in step"),
        pytest.param([10, 20, 10, 30, 20, 40, 30, 40, 50, 60, 50], [FIRST], id="a second writer that lags"),
        pytest.param([100, 200, 300, 1, 400, 500, 600, 2, 700], [FIRST], id="epoch rows among step rows"),
        pytest.param([10, 20, 30, 30], [FIRST], id="a last step logged twice"),
        pytest.param([10, 20, 500, 510], [FIRST], id="a gap"),
    ],
)
def test_steps_alone_tell_the_launches(steps, expected):
    assert starts(losses(steps)) == expected


def test_a_deep_drop_is_a_rollback_even_between_two_writers():
    taking_turns = [step for ahead in range(20, 300, 10) for step in (ahead, ahead - 10)]
    assert starts(losses([10, *taking_turns, 110, 120])) == [FIRST, (True, 100)]


def test_a_repeated_epoch_is_a_resume_and_both_values_are_kept():
    first, second = read(losses([0, 1, 2, 2, 3], "epoch")).traces
    assert (points(first)["loss"][2], points(second)["loss"][2], second.resumed_from) == (1 / 3, 1 / 4, 1)


def test_a_clock_that_begins_again_is_a_resume_though_no_step_repeats():
    times = {10: "0:02:00", 20: "1 day, 0:04:00", 30: "0:02:05"}
    rows = [{"current_steps": step, "total_steps": 90, "loss": 1.5, "elapsed_time": times[step]} for step in times]
    first, second = read(lines(*rows)).traces
    assert (first.elapsed.at(20), second.resumed_from) == (86640, 20)


def test_a_return_to_the_first_epoch_is_a_fresh_start_though_that_epoch_took_longer():
    assert starts("epoch,time,loss,lr/pg0\n1,10,3,1\n2,20,2,1\n1,40,4,1\n2,80,3,1\n") == [FIRST, FRESH]


def test_a_repeated_iteration_of_detectron2_is_a_launch_that_died_after_its_first_row():
    rows = [{"iteration": step, "total_loss": 0.5} for step in (19, 19, 39, 59, 79, 79, 99)]
    assert starts(lines(*rows)) == [FIRST, FRESH, (True, 59)]


def test_a_resume_past_the_last_logged_step_is_from_one_interval_before_its_first():
    assert starts("step,loss\n1,3\n2,3\nstep,loss\n101,2\n102,2\n") == [FIRST, (True, 100)]


def test_a_header_before_every_row_is_no_resume():
    assert starts("".join(f"epoch,loss\n{epoch},0.5\n" for epoch in range(6))) == [FIRST]


def test_keys_logged_before_the_loss_go_with_their_own_launch():
    scalars = [(key, step, row) for row, step in enumerate([1, 2, 3, 2, 3]) for key in ("lr", "loss")]
    first, second = read(event_file(scalars)).traces
    assert (points(first)["lr"], points(second)["lr"]) == ({1: 0, 2: 1, 3: 2}, {2: 3, 3: 4})


def test_validation_that_counts_epochs_does_not_deepen_a_rollback():
    rows = []
    for step in (100, 200, 300, 400, 300, 400, 500, 500, 400):
        rows += [{"step": step, "loss": 0.5}, {"step": step // 100, "val_acc": 0.5}]
    assert starts(lines(*rows)) == [FIRST, (True, 200), (True, 300)]


def test_a_tag_that_counts_batches_in_each_epoch_starts_no_training():
    scalars = []
    for epoch in range(4):
        scalars += [*(("batch loss", batch, 1) for batch in range(5)), ("accuracy", epoch, epoch)]
    (trace,) = read(event_file(scalars)).traces
    assert points(trace)["accuracy"] == {0: 0, 1: 1, 2: 2, 3: 3}


def test_a_batch_counter_is_counted_on_through_the_epochs():
    rows = [{"epoch": epoch, "batch": batch, "loss": 0.5} for epoch in (0, 1) for batch in (0, 10, 20)]
    (trace,) = read(lines(*rows)).traces
    assert list(points(trace)["loss"]) == [0, 10, 20, 30, 40, 50]
    assert trace.steps_estimated


def test_a_resume_in_a_later_epoch_rolls_back_the_counted_steps():
    written = [(1, 50), (1, 100), (2, 50), (2, 100), (3, 50), (2, 50), (2, 100)]
    rows = [{"mode": "train", "epoch": epoch, "iter": batch, "loss": 0.5} for epoch, batch in written]
    assert starts(lines(*rows)) == [FIRST, (True, 100)]


def test_runs_that_take_turns_in_one_table_stay_apart():
    table = "epoch,model,loss\n" + "".join(f"{epoch},small,0.5\n{epoch},large,0.25\n" for epoch in range(3))
    found = {trace.setup.params["model"]: points(trace)["loss"] for trace in read(table).traces}
    assert found == {"small": dict.fromkeys(range(3), 0.5), "large": dict.fromkeys(range(3), 0.25)}
