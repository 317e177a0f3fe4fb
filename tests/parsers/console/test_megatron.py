"""Megatron-LM, Megatron-DeepSpeed and MindSpeed. tests/data/golden/megatron-log shows one whole launch."""

import pytest

from importer.model import Ending
from tests.support.consoles import traceback
from tests.support.formats import points, points_of, read


def arguments(**values):
    fields = "".join(f"  {key} {'.' * 20} {value}\n" for key, value in {"train_iters": 10, **values}.items())
    return f"{'-' * 24} arguments {'-' * 24}\n{fields}{'-' * 20} end of arguments {'-' * 20}\n"


def iterations(*steps, loss=5.0):
    line = " iteration {:8}/      10 | elapsed time per iteration (ms): 2000.0 | lm loss: {:E} | grad norm: 1.5 |\n"
    return "".join(line.format(step, loss) for step in steps)


def loaded(step):
    return f"  successfully loaded checkpoint from /runs/gpt at iteration {step}\n"


def test_a_skipped_iteration_has_no_loss():
    skipped = " iteration 2/ 10 | elapsed time per iteration (ms): 9.0 | number of skipped iterations:   1 |\n"
    curves = points_of(iterations(1) + skipped + iterations(3))
    assert (list(curves["lm loss"]), curves["number of skipped iterations"]) == ([1, 3], {2: 1})


def test_a_memory_report_glued_to_an_iteration_is_not_among_its_metrics():
    report = "[Rank 3] (after 1 iterations) memory (MB) | allocated: 10.5 | reserved: 12.0\n"
    [trace] = read(iterations(1).rstrip() + report).traces
    assert list(trace.series) == ["elapsed time per iteration (ms)", "lm loss", "grad norm"]
    assert trace.rank_memory == ({"rank": 3, "iteration": 1, "allocated": 10.5, "reserved": 12.0},)


@pytest.mark.parametrize(
    ("where", "key"),
    [
        ("validation loss at iteration 2", "lm loss validation"),
        ("validation loss at iteration 2 on validation set", "lm loss validation"),
        ("validation loss at the end of training for val data", "lm loss validation"),
        ("validation loss at the end of training for test data", "lm loss test"),
        ("validation-1 loss at iteration 2", "lm loss validation-1"),
    ],
)
def test_an_evaluation_is_keyed_as_in_tensorboard(where, key):
    curves = points_of(iterations(1, 2) + f" {where} | lm loss value: 2.0E+00 | lm loss PPL: 7.4E+00 | \n")
    assert (curves[key], curves[f"{key} ppl"]) == ({2: 2.0}, {2: 7.4})


@pytest.mark.parametrize("word", ["at", "from"])
def test_a_save_names_its_folder(word):
    [trace] = read(iterations(4) + f"  successfully saved checkpoint {word} iteration       4 to /runs/gpt\n").traces
    assert [(save.step, save.path) for save in trace.saves] == [(4, "/runs/gpt/iter_0000004")]
    assert trace.setup.output_dir == "/runs/gpt"


def test_a_load_rolls_back_to_its_iteration(trainings):
    log = arguments() + iterations(2, 4, 6) + arguments() + loaded(4) + iterations(6, 8, loss=3.0)
    [training] = trainings(log)
    assert points(training)["lm loss"] == {2: 5, 4: 5, 6: 3, 8: 3}
    assert [resume.step for resume in training.resumes] == [4]


def test_a_load_at_iteration_0_is_no_resume():
    assert read(arguments() + loaded(0) + iterations(1, 2)).traces[0].resumed is False


def test_each_start_from_iteration_1_is_a_training(trainings):
    assert len(trainings((arguments() + iterations(1, 2)) * 3)) == 3


def test_each_host_may_print_the_arguments():
    log = "".join(f"{host}: {line}\n" for host in ("node-1", "node-2") for line in arguments(lr=0.1).splitlines())
    [trace] = read(log + iterations(1)).traces
    assert trace.setup.params == {"train_iters": "10", "lr": "0.1"}


def test_arguments_and_a_failure_make_a_run_without_points(trainings):
    [training] = trainings(arguments() + traceback("FileNotFoundError: data.idx"))
    assert (training.format, training.failure.cause, training.series) == ("megatron_log", "exception", {})


def test_a_tool_that_prints_the_same_arguments_makes_no_run(trainings):
    assert trainings(arguments(train_iters=None) + loaded(4)) == []


@pytest.mark.parametrize(
    ("words", "ending", "cause"),
    [
        ("after training is done", Ending.FINISHED, None),
        ("exiting program at iteration 2", Ending.FINISHED, None),
        ("exiting program after 230.1 minutes", Ending.OPEN, "timeout"),
    ],
)
def test_its_last_words_give_the_outcome(words, ending, cause):
    [trace] = read(iterations(1, 2) + f"[{words}] datetime: 2024-01-01 00:00:00 \n").traces
    assert (trace.ending, trace.failure and trace.failure.cause) == (ending, cause)


def test_without_timestamps_the_times_of_iterations_are_added_up(trainings):
    [training] = trainings("[before the start of training step] datetime: 2024-01-01 00:00:00\n" + iterations(2, 4))
    assert (training.series["lm loss"].times - 1_704_067_200_000).tolist() == [4000, 8000]


@pytest.mark.parametrize("whole", [(), (1,)], ids=["first", "later"])
def test_a_line_that_is_still_being_written_is_left_out(whole):
    cut = iterations(2).partition(" grad norm")[0]
    [trace] = read(arguments() + iterations(*whole) + cut).traces
    assert tuple(points(trace).get("lm loss", ())) == whole
