"""The variants of each dialect. tests/data/golden shows one whole log of each."""

import io
import re
from datetime import UTC

import pytest

from importer.errors import NotASourceError
from importer.model import Ending, File
from importer.parsers import Dialect, ParseOptions, parse
from tests.support.consoles import Console
from tests.support.formats import points, points_of, read

FULL, THIN, RUB = "[" + "=" * 30 + "]", "━" * 20, "\b" * 40 + "\r"
RESULT = "loss: 0.{0}000 - val_loss: 0.{0}500"

KERAS_EPOCHS = {
    "1": f"60/60 {FULL} - 3s - {RESULT}",
    "1, quiet": f"3s - {RESULT}",
    "2": f"30/60 [=>..] - ETA: 1s - loss: 9.0{RUB}60/60 {FULL} - 3s 50ms/step - {RESULT}",
    "2, a line to each draw": f"30/60 [=>..] - ETA: 1s - loss: 9.0\n60/60 {FULL} - 3s 50ms/step - {RESULT}",
    "2, draws run together": f"30/60 [=>..] - ETA: 1s - loss: 9.0 60/60 {FULL} - 3s 50us/sample - {RESULT}",
    "2, quiet": f" - 3s - {RESULT}",
    "2.15, quiet": f"60/60 - 3s - {RESULT} - 3s/epoch - 50ms/step",
    "2, with a bar for validation": f"59/60 [=>.] - ETA: 0s - loss: 9.0Epoch 1/2\n9/9 {FULL} - 1s - loss: 9.0\n"
    f"60/60 {FULL} - 3s - {RESULT}",
    "3": f"60/60 {THIN} 0s 9ms/step - loss: 9.0{RUB}60/60 {THIN} 3s 50ms/step - {RESULT}",
    "3, with a callback's message": f"60/60 {THIN} 0s 9ms/step - loss: 9.0\nEpoch 1: saving model to a.keras\n"
    f"{RUB}60/60 {THIN} 3s 50ms/step - {RESULT}",
    "3, with a message in mid-bar": f"55/60 {THIN} 0s 9ms/step - loss: 9.0\nEpoch 1: val_loss did not improve\n"
    f"60/60 {THIN} 3s 50ms/step - {RESULT}",
    "3, quiet": f"60/60 - 3s - 50ms/step - {RESULT}",
}


def keras(version, epochs, total=2):
    return "".join(f"Epoch {epoch}/{total}\n{KERAS_EPOCHS[version].format(epoch)}\n" for epoch in epochs)


@pytest.mark.parametrize("version", KERAS_EPOCHS)
def test_keras_gives_each_epochs_result_and_no_redraw(version):
    assert points_of(keras(version, (1, 2))) == {"loss": {1: 0.1, 2: 0.2}, "val_loss": {1: 0.15, 2: 0.25}}


@pytest.mark.parametrize("drawn", [5, 6])
def test_keras_3_without_validation_gives_the_bar_that_has_the_time(drawn):
    log = f"Epoch 1/1\n{drawn}/6 {THIN} 0s 9ms/step - loss: 9.0\nEpoch 1: saving\n6/6 {THIN} 3s 1s/step - loss: 0.5\n"
    assert points_of(log) == {"loss": {1: 0.5}}


def test_keras_3_gives_nothing_of_an_epoch_that_is_still_validating():
    log = keras("3", (1,)) + f"Epoch 2/2\n{RUB}60/60 {THIN} 0s 9ms/step - accuracy: 0.5000 - loss: 9.0000"
    assert read(log).traces[0].last_step == 1


def test_keras_has_finished_if_it_goes_on_to_evaluate():
    evaluation = f"9/9 {FULL} - 1s 9ms/step - loss: 9.0000\n"
    [trace] = read(keras("2", (1, 2), total=50) + evaluation).traces
    assert (trace.ending, points(trace)["loss"]) == (Ending.FINISHED, {1: 0.1, 2: 0.2})
    by_a_callback = "".join(keras("2", (epoch,), total=50) + evaluation for epoch in (1, 2))
    assert read(by_a_callback).traces[0].ending is not Ending.FINISHED


def test_each_keras_fit_is_a_training_unless_it_has_an_initial_epoch(trainings):
    log = keras("2", (1, 2)) + keras("2, quiet", (1, 2)) + keras("2", (2, 3, 4), total=4)
    assert [(each.last_step, len(each.launches)) for each in trainings(log)] == [(2, 1), (4, 2)]


LINES = {
    "nanoGPT, edited": ("Step 7: Train loss 2.5, Val loss 2.75", {"Train loss": 2.5, "Val loss": 2.75}),
    "build-nanogpt": ("step     7 | loss: 2.5 | lr 6e-04 | dt: 40.5ms", {"loss": 2.5, "lr": 6e-4, "dt": 40.5}),
    "build-nanogpt's file": ("7 train 2.500000", {"train": 2.5}),
    "nanochat": ("step 00007/00100 (7.00%) | loss: 2.5 | tok/sec: 1,024", {"loss": 2.5, "tok/sec": 1024}),
    "modded-nanogpt": ("step:7/100 val_loss:2.5 train_time:70ms step_avg:nanms", {"val_loss": 2.5, "train_time": 70}),
    "llm.c": ("step    7/100 | loss 2.5 (-1.00z)| norm 1.5 (+nanz)| lr 6e-04", {"loss": 2.5, "norm": 1.5, "lr": 6e-4}),
    "llm.c, in 32 bits": ("step    7/100: train loss 2.5 (80.6 ms, 50000 tok/s)", {"train loss": 2.5}),
    "llm.c's file": ("s:7 trl:2.5 lr:0.0006", {"trl": 2.5, "lr": 6e-4}),
    "llama2.c": ("7 | loss 2.5 | lr 6e-04 | 80.5ms | mfu 3.5%", {"loss": 2.5, "lr": 6e-4, "mfu": 3.5}),
    "torchtitan": (
        "INFO - step:  7  loss:  2.5  memory: 1.5GiB(9%)  wps: 1,024",
        {"loss": 2.5, "memory": 1.5, "wps": 1024},
    ),
    "fairseq, JSON": ('INFO | {"epoch": 1, "loss": "2.5", "num_updates": "7e+00"}', {"epoch": 1, "loss": 2.5}),
    "fairseq 0.9": ("| epoch 001:  7 / 90 loss=2.5, num_updates=7, clip=0%", {"loss": 2.5, "clip": 0}),
}


@pytest.mark.parametrize("program", LINES)
def test_a_line_gives_its_values_at_its_step(program):
    line, values = LINES[program]
    assert points_of(line + "\n") == {key: {7: value} for key, value in values.items()}


def test_a_validation_without_a_step_takes_it_from_its_neighbours():
    llm_c = "val loss 9.0\nstep 1/2 | loss 5.0 | lr 0.1\nstep 2/2 | loss 4.0 | lr 0.1\nval loss 3.0\n"
    assert [points(trace)["val loss"] for trace in read(llm_c * 2).traces] == [{0: 9, 2: 3}] * 2
    build_nanogpt = "step 0 | loss: 5.0\nvalidation loss: 4.5\nstep 1 | loss: 4.0\n"
    assert points_of(build_nanogpt)["validation loss"] == {1: 4.5}


def test_nanogpt_resumes_at_the_step_that_it_logs_again(trainings):
    def iterations(steps, loss):
        return "".join(f"iter {step}: loss {loss}, time 9.00ms\n" for step in steps)

    [training] = trainings(iterations((0, 10, 20), 5.0) + "Resuming training from out\n" + iterations((10, 20), 3.0))
    assert points(training)["loss"] == {0: 5, 10: 3, 20: 3}


def test_fairseq_keeps_validation_subsets_apart():
    valid = "| epoch 001 | valid on '{}' subset | {} | num_updates 7\n"
    log = LINES["fairseq 0.9"][0] + "\n" + valid.format("valid", "valid_loss 3") + valid.format("dev-other", "loss 4")
    assert points_of(log) == {"loss": {7: 2.5}, "clip": {7: 0}, "valid_loss": {7: 3}, "dev-other_loss": {7: 4}}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("build.log", "Step 1/9 : FROM python\nstep 2: compiling, 3 warnings\n[####] 100%\n"),
        ("train.log", "Epoch 1 | Step 10 | loss: 0.5\nEpoch 2 | Step 10 | loss: 0.4\n"),
        ("evaluate.log", f"9/9 {FULL} - 1s 9ms/step - loss: 0.5000\n"),
        ("evaluate.log", "***** Running Evaluation *****\n{'eval_loss': 0.5, 'eval_runtime': 2.0, 'epoch': 1.0}\n"),
        ("README.md", "iter 10: loss 3.1000, time 100.00ms\n"),
    ],
    ids=["a build", "steps within epochs", "a Keras evaluation", "a Trainer's evaluation", "a quotation"],
)
def test_what_only_resembles_a_training_makes_no_run(trainings, name, text):
    assert trainings(**{name: text}) == []


def with_pattern(log, pattern):
    options = ParseOptions(UTC, dialects=(Dialect("ours", re.compile(pattern)),))
    return parse(File("/archive/train.log", len(log), 0), io.BytesIO(log.encode()), options).source


def test_a_users_pattern_gets_times_totals_and_restarts():
    log = "".join(f"2024-01-01 00:00:0{step} tick {step}/9 cost=1,00{step}.5\n" for step in (1, 2, 1))
    source = with_pattern(log, r"^tick (?P<step>\d+)/(?P<total>\d+) cost=(?P<loss>\S+)")
    first, second = source.traces
    assert (points(first), points(second)) == ({"loss": {1: 1001.5, 2: 1002.5}}, {"loss": {1: 1001.5}})
    assert (first.started, first.setup.planned_steps) == (1_704_067_201_000, 9)
    assert (source.format, source.notes) == ("ours", ("pattern ours matched 3 lines: loss",))


def test_a_users_pattern_adds_to_a_known_dialect():
    console = Console().launch().say("bleu at 100 is 31.5\n")
    [trace] = with_pattern(console.text, r"bleu at (?P<step>\d+) is (?P<bleu>\S+)").traces
    assert (points(trace)["bleu"], points(trace)["loss"]) == ({100: 31.5}, console.truth["loss"])


def test_a_users_pattern_that_matches_nothing_makes_no_source():
    with pytest.raises(NotASourceError):
        with_pattern("hello\n", r"tick (?P<step>\d+) (?P<loss>\S+)")


def test_a_summary_in_a_job_scripts_comment_is_no_training():
    with pytest.raises(NotASourceError):
        read("#!/bin/bash\n# {'train_runtime': 52.5, 'train_loss': 0.117, 'epoch': 5.0}\nsrun train\n", "job.slurm")
