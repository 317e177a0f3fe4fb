"""A Trainer prints no steps. Whatever else its log shows, each row must land on the step that logged it."""

import pytest

from tests.support.consoles import Console, bar, traceback
from tests.support.formats import points, points_of, read

OUT_OF_MEMORY = traceback("torch.OutOfMemoryError: CUDA out of memory.")
TIME_LIMIT = "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2024-01-01T00:00:00 DUE TO TIME LIMIT ***\n"

SETTINGS = {
    "plain": {},
    "evaluations": {"eval_steps": 20},
    "evaluations between rows": {"total": 219, "per_epoch": 73, "eval_steps": 73},
    "a row at the first step": {"first_step": True, "eval_steps": 50},
    "as many steps as an evaluation has batches": {"total": 4, "per_epoch": 4, "logging_steps": 1, "eval_steps": 2},
    "many steps to a draw": {"pace": 0.03, "eval_steps": 50},
    "lumps of a full buffer": {"total": 200, "logging_steps": 1, "per_epoch": 1000},
}


def losses(training):
    return {key: curve for key, curve in points(training).items() if key.endswith("loss")}


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("buffered", [False, True], ids=["unbuffered", "buffered"])
@pytest.mark.parametrize("version", [4, 5])
def test_bars_place_the_rows(version, buffered, settings):
    console = Console(version=version, buffered=buffered, **SETTINGS[settings]).launch()
    [trace] = read(console.text).traces
    assert losses(trace) == console.truth
    assert (trace.steps_estimated, trace.resumed) == (False, False)


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("version", [4, 5])
def test_without_bars_the_summary_places_the_rows_and_they_are_called_estimated(version, settings):
    console = Console(version=version, bars=False, **SETTINGS[settings]).launch()
    [trace] = read(console.text).traces
    assert losses(trace) == console.truth
    assert trace.steps_estimated


def test_without_bars_or_a_summary_the_banner_places_the_rows():
    console = Console(bars=False, verbose=True, eval_steps=20).launch(until=75, dying=OUT_OF_MEMORY)
    assert losses(read(console.text).traces[0]) == console.truth


def test_with_no_evidence_an_evaluation_between_two_rows_gets_a_step_of_its_own():
    console = Console(bars=False, eval_steps=25, version=5).launch(until=60)
    assert list(points_of(console.text)["epoch"].values()) == [0.2, 0.4, 0.5, 0.6, 0.8, 1.0, 1.2]


def test_a_row_that_names_its_step_keeps_it():
    log = "".join(f"{{'loss': 0.{step}, 'epoch': 0.1, 'global_step/max_steps': '{step}/90'}}\n" for step in (3, 7))
    assert points_of(log)["loss"] == {3: 0.3, 7: 0.7}


def test_bare_nan_and_numpy_values_are_read_and_text_is_not():
    log = "{'loss': 0.0, 'grad_norm': nan, 'f1': np.float64(0.5), 'note': 'a, b', 'epoch': 1.0}\n"
    values = {key: str(*curve.values()) for key, curve in points_of(log).items()}
    assert values == {"loss": "0.0", "grad_norm": "nan", "f1": "0.5", "epoch": "1.0"}


def test_a_scripts_own_dict_is_no_row():
    assert "accuracy" not in points_of(Console().launch().say("{'accuracy': 0.52}\n").text)


def test_a_kill_loses_the_buffered_rows_but_not_the_last_step():
    console = Console(buffered=True, eval_steps=40).launch(until=77, dying=TIME_LIMIT)
    [trace] = read(console.text).traces
    assert (list(losses(trace)["loss"]), trace.last_step) == ([10, 20, 30, 40], 77)


@pytest.mark.parametrize("label", ["", "Map: ", "Loading checkpoint shards: "])
def test_other_bars_before_and_after_are_not_the_trainings(label):
    other = "".join(bar(step, 500).replace("\r", f"\r{label}") for step in (0, 250, 500)) + "\n"
    console = Console().say(other).launch().say(other)
    [trace] = read(console.text).traces
    assert (losses(trace), trace.setup.planned_steps) == (console.truth, 100)


@pytest.mark.parametrize("verbose", [False, True], ids=["silent", "announced"])
@pytest.mark.parametrize("buffered", [False, True], ids=["unbuffered", "buffered"])
def test_a_resume_replaces_the_steps_after_its_checkpoint(trainings, buffered, verbose):
    console = Console(buffered=buffered, verbose=verbose).launch(until=75, dying=OUT_OF_MEMORY).launch(50)
    [training] = trainings(console.text)
    assert losses(training) == console.truth
    assert [resume.step for resume in training.resumes] == [50]
    assert [launch.outcome for launch in training.launches] == ["failed", "finished"]


@pytest.mark.parametrize(
    "words",
    [
        "Continuing training from global step 50",
        "[transformers]   Resuming training from checkpoint with epoch 1 and global step 50",
        "Checkpoint detected, resuming training at out/checkpoint-50. To avoid this behavior, change it",
    ],
)
def test_a_resume_is_told_in_several_ways(words):
    [trace] = read(Console(bars=False).say(f"{words}\n").launch(50).text).traces
    assert (trace.resumed, trace.resumed_from) == (True, 50)


def test_a_banner_after_saves_starts_a_launch_in_a_log_without_rows_or_bars():
    console = Console(bars=False, verbose=True, save_steps=20).launch(until=50)
    console.say("[transformers] Loading model from out/checkpoint-40.\n").launch(40)
    assert [(trace.resumed_from, trace.last_step) for trace in read(console.err).traces] == [(None, 40), (40, 100)]


def test_a_launch_whose_rows_all_died_in_the_buffer_is_a_run_without_points(trainings):
    console = Console(buffered=True).say("Loading checkpoint shards: done\n").launch(until=70, dying=TIME_LIMIT)
    [training] = trainings(console.text)
    assert (training.series, training.last_step, training.failure.cause) == ({}, 70, "timeout")


def test_a_second_trainings_rows_may_all_come_after_its_bar_is_full(trainings):
    console = Console(buffered=True, eval_steps=100).launch().launch()
    _, second = trainings(console.text)
    assert (losses(second), len(second.launches)) == (console.truth, 1)


def test_two_starts_from_step_0_are_two_trainings(trainings):
    console = Console().launch(until=75, dying=OUT_OF_MEMORY).launch()
    assert [(each.outcome, each.last_step) for each in trainings(console.text)] == [("failed", 75), ("finished", 100)]


@pytest.mark.parametrize("buffered", [False, True], ids=["unbuffered", "buffered"])
def test_stdout_takes_its_steps_and_its_failure_from_stderr(trainings, buffered):
    console = Console(buffered=buffered, eval_steps=25).launch(until=85, dying=OUT_OF_MEMORY)
    [training] = trainings(job_out=console.out, job_err=console.err)
    assert losses(training) == console.truth
    assert (training.failure.cause, training.last_step) == ("cuda_oom", 85)
    assert training.failure.path.endswith("job.err")


def test_a_resume_that_only_stderr_shows(trainings):
    console = Console().launch(until=55, dying=TIME_LIMIT).launch(50)
    [training] = trainings(job_out=console.out, job_err=console.err)
    assert (losses(training), len(training.launches)) == (console.truth, 2)


def test_times_come_from_the_bars_clock(trainings):
    [training] = trainings(Console(pace=6).launch().text)
    times = training.series["loss"].times
    assert (times[1] - times[0], training.times_estimated) == (60_000, True)
