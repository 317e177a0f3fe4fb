"""A Trainer's console, from its bytes to its training, where a launch's steps or owner are hard to see."""

import pytest

from importer.model import Outcome
from tests.support.accounts import assemble, companion, curve, only, state
from tests.support.consoles import Console, bar, traceback
from tests.support.formats import read

CRASH = traceback("ValueError: bad batch")


def streams(console, stem="job"):
    return read(console.out, f"{stem}.out"), read(console.err, f"{stem}.err")


def resumes(training):
    return [resume.step for resume in training.resumes]


@pytest.mark.parametrize("verbose", [False, True])
@pytest.mark.parametrize("stops", [[43], [53], [43, 66], [43, 75], [41, 45, 88]])
def test_requeues_that_append_to_both_streams_are_one_curve(stops, verbose):
    console, start = Console(save_steps=20, verbose=verbose), 0
    for stop in stops:
        console.launch(start, stop, CRASH)
        start = stop // 20 * 20
    training = only(*streams(console.launch(start)))
    assert curve(training) == console.truth["loss"]
    assert [launch.last_step for launch in training.launches] == [*stops, 100]


def test_a_row_that_a_resume_repeats_to_the_digit_is_its_own():
    row = "{'loss': 1.5, 'learning_rate': 1e-05, 'epoch': 0.85}\n"
    again = f"{bar(0, 100)}{bar(81, 100, 2)}{bar(85, 100, 8)}\r{' ' * 48}\r{row}{bar(85, 100, 8)}{bar(88, 100, 12)}\n"
    assert [curve(trace) for trace in read(again * 2).traces] == [{85: 1.5}, {85: 1.5}]


def test_announced_epochs_are_rounded_up_under_max_steps():
    console = Console(per_epoch=30, eval_steps=25, verbose=True).launch(0, 55, CRASH)
    training = only(*streams(console))
    assert (curve(training), curve(training, "eval_loss")) == (console.truth["loss"], console.truth["eval_loss"])


def test_evaluations_between_sparse_rows_keep_their_own_redraws():
    console = Console(per_epoch=30, logging_steps=30, eval_steps=15).launch(0, 95, CRASH)
    assert curve(only(*streams(console))) == console.truth["loss"]


def test_an_evaluation_on_start_after_a_resume_is_at_the_checkpoint():
    console = Console().launch(0, 43, CRASH)
    first = console.text
    evaluation = f"\r{' ' * 48}\r{{'eval_loss': 2.5, 'eval_runtime': 4.0, 'epoch': 0.8}}\n{bar(0, 100)}"
    second = console.launch(40).text[len(first) :].replace(bar(0, 100), bar(0, 100) + evaluation)
    assert curve(only(read(first + second)), "eval_loss") == {40: 2.5}


@pytest.mark.parametrize("closing_loss", [0.0, 0.013])
def test_a_job_that_finds_the_training_finished_adds_nothing_to_it(closing_loss):
    console = Console().launch()
    summary = f"{ {'train_runtime': 0.004, 'train_loss': closing_loss, 'epoch': 2.0} }\n"
    rewritten = [{"step": 100, "train_runtime": 0.004, "train_loss": 0.0}]
    training = only(
        read(console.text, "logs/1.out"),
        read(f"{bar(0, 100)}\r{' ' * 48}\r{summary}{bar(0, 100)}\n", "logs/2.out"),
        state("out/trainer_state.json", console.truth["loss"], extra=rewritten, max_steps=100),
    )
    assert (training.outcome, resumes(training), curve(training)) == (Outcome.FINISHED, [], console.truth["loss"])


def test_a_finished_launch_belongs_to_the_training_that_extended_it():
    console = Console().launch()
    first, console.text, console.total = console.text, "", 160
    final = state("out/trainer_state.json", console.launch(100).truth["loss"], runtime=90.0, max_steps=160)
    training = only(read(first, "logs/1.out"), read(console.text, "logs/2.out"), final)
    assert ([len(launch.paths) for launch in training.launches], resumes(training)) == ([1, 1], [100])


def test_a_finished_log_is_not_of_a_state_that_differs_in_its_run_time():
    console = Console().launch()
    assert len(assemble(read(console.text), state("out/trainer_state.json", console.truth["loss"], runtime=7.0))) == 2


def test_logs_of_one_or_two_rows_find_their_state_from_afar():
    console, logs = Console(logging_steps=25), []
    for number, (start, until) in enumerate([(0, 30), (25, 60), (50, None)]):
        console.text += " " * number
        begins = len(console.text)
        logs.append(read(console.launch(start, until, CRASH if until else "").text[begins:], f"a/logs/{number}.out"))
    training = only(*logs, state("b/models/out/trainer_state.json", console.truth["loss"], max_steps=100))
    assert resumes(training) == [25, 50]


def test_two_late_rows_without_a_bar_are_no_start():
    training = only(read(Console(per_epoch=20, logging_steps=5, bars=False).launch(60, 72, CRASH).text))
    assert list(curve(training)) == [13, 14]


def test_the_table_of_a_last_evaluation_gives_what_no_results_file_does():
    table = (
        "***** eval metrics *****\n  eval_accuracy =  0.8125\n  eval_runtime = 0:00:01.50\n  perplexity = 7.5\nbye\n"
    )
    results = companion("all_results.json", results={"eval_accuracy": 0.81249})
    training = only(read(Console().launch().say(table).text), results)
    assert (curve(training, "eval_accuracy"), curve(training, "perplexity")) == ({100: 0.81249}, {100: 7.5})
    assert "perplexity" not in training.params


def test_without_bars_the_launch_that_finished_gives_the_others_their_scale():
    console = Console(total=3000, per_epoch=1000, logging_steps=25, bars=False).launch(0, 1732, CRASH).launch(1500)
    assert curve(only(read(console.text))) == console.truth["loss"]


def test_rows_of_every_step_keep_their_redraws_where_the_total_ends_within_an_epoch():
    console = Console(total=120, per_epoch=25, logging_steps=1, eval_steps=25).launch(0, 48, CRASH)
    assert curve(only(*streams(console))) == console.truth["loss"]


def test_the_digits_of_the_epochs_give_the_steps_where_nothing_else_does():
    console = Console(total=1101, per_epoch=367, logging_steps=25, version=5, bars=False).launch(0, 360, CRASH)
    training = only(read(console.text))
    assert (curve(training), training.steps_estimated) == (console.truth["loss"], True)


@pytest.mark.parametrize("cuts", [(0.2, 0.5), (0.61, 0.8)])
def test_the_pieces_of_a_rotated_log_are_one_launch(cuts):
    console = Console(total=300, per_epoch=100, eval_steps=50).launch()
    first, second = (console.text.index("\n", int(share * len(console.text))) + 1 for share in cuts)
    parts = {"log.2": console.text[:first], "log.1": console.text[first:second], "log": console.text[second:]}
    training = only(*(read(text, f"train.{ending}") for ending, text in parts.items()))
    assert (len(training.launches), training.outcome, resumes(training)) == (1, Outcome.FINISHED, [])
    assert {key: curve(training, key) for key in console.truth} == console.truth


def test_the_last_evaluation_of_a_launch_stays_when_its_training_is_extended():
    console = Console().launch().say("***** eval metrics *****\n  perplexity = 7.5\n")
    console.total = 160
    assert curve(only(read(console.launch(100).text)), "perplexity") == {100: 7.5}
