"""A run's description says in a few lines how the training ended and which checkpoint to take."""

from dataclasses import replace

import pytest

from importer.model import Best, Cause, Checkpoint, Evidence, Launch, Outcome, Resume, Series
from importer.story import as_stopped, describe, describe_launch, wording
from tests.support.stories import MINUTE, START, clean, out_of_memory, resumed

TOKEN = "hf_" + "a1B2" * 9


def described(training, links=None):
    """Without the spacing that only steers MLflow's layout."""
    return describe(training, links or {}, "RUN").replace("&emsp;", "")


def first_line(training):
    return described(training).splitlines()[0]


def test_a_clean_training_takes_one_line():
    assert described(clean()) == "**Finished** at step 300. Its last `loss` is 1.286."


@pytest.mark.parametrize(
    ("changes", "opening"),
    [
        ({"outcome": Outcome.UNFINISHED, "planned_steps": 1200}, "**Unfinished**: it stops at step 300 of 1,200 (25%)"),
        ({"outcome": Outcome.FAILED, "failure": out_of_memory()}, "**Failed** at step 300: out of GPU memory."),
        ({"outcome": Outcome.RUNNING, "planned_steps": None}, "**Running** at step 300."),
        ({"outcome": Outcome.UNKNOWN}, "**Ends** at step 300. Its format does not say whether it finished."),
        ({"outcome": Outcome.FAILED, "last_step": None, "series": {}}, "**Failed** before its first step."),
    ],
)
def test_it_opens_with_outcome_and_progress(changes, opening):
    assert first_line(clean(**changes)).startswith(opening)


def test_every_cause_has_words():
    assert set(wording.CAUSES) == set(Cause)


def test_a_failure_is_quoted_with_its_place():
    text = described(clean(outcome=Outcome.FAILED, failure=out_of_memory()))
    assert "**Cause:** `torch.OutOfMemoryError: CUDA out of memory.` in `train.log`, line 42" in text


def test_it_says_what_was_trained():
    text = described(clean(params={"model_type": "llama", "_name_or_path": "org/tiny", "dataset_name": "wiki"}))
    assert "**Model:** `org/tiny` · **Data:** `wiki`" in text


def test_it_names_the_best_and_the_last_checkpoint():
    text = described(resumed())
    assert "**Best checkpoint:** step 200, with `eval_loss` 1.25, in `/archive/tiny/checkpoint-200`" in text
    assert "**Last checkpoint:** step 300, in `/archive/tiny/checkpoint-300`, resumable." in text


def test_a_best_checkpoint_that_was_rotated_away_is_not_offered_as_if_it_were_there():
    checkpoints = (Checkpoint(100, best=True, on_disk=False), Checkpoint(300, on_disk=True))
    text = described(clean(best=Best(100, 1.0, "eval_loss"), checkpoints=checkpoints))
    assert "**Best checkpoint:** step 100, with `eval_loss` 1, no longer on disk." in text


def test_launches_are_a_table_with_causes_and_links():
    assert described(resumed(), {1: "#/one", 2: "#/two"}).splitlines()[-4:] == [
        "| [Launch 1](#/one) | up to 180 | 80 | failed: out of GPU memory |",
        "| [Launch 2](#/two) | 101 to 300 |  | finished |",
        "",
        "<br>**Launch 1:** `torch.OutOfMemoryError: CUDA out of memory.`",
    ]


def test_it_counts_what_rollbacks_cost():
    assert "**Resumed** from step 100. Rollbacks cost 80 steps (1 h 20 min)." in described(resumed())


def test_what_was_inferred_or_estimated_is_said_to_be():
    text = described(clean(resumes=(Resume(200, Evidence.INFERRED),), times_estimated=True, steps_estimated=True))
    assert "from step 200, as inferred from its numbers" in text
    assert "**Estimated:** steps, which the log does not print beside its values; and times" in text


@pytest.mark.parametrize(("closing", "warned"), [(0.4, True), (1.62, False)])
def test_a_closing_loss_that_a_resume_distorted_gets_a_warning(closing, warned):
    series = {**resumed().series, "train_loss": Series.of([300], [closing], [START])}
    assert ("**Do not trust `train_loss`**" in described(resumed(series=series))) is warned
    assert ("**Do not trust `train_loss`**" in described(clean(series=series, forked_from="a/checkpoint-9"))) is warned


@pytest.mark.parametrize(
    ("step", "advice"),
    [(250, " The last checkpoint before that is at step 200."), (100, " No checkpoint is older."), (301, "")],
)
def test_divergence_is_pointed_out_with_the_checkpoint_before_it(step, advice):
    assert f"**Diverged** at step {step}, and did not recover.{advice}  \n" in described(resumed(diverged_at=step))


def test_text_from_a_log_cannot_leave_its_code_span_or_its_cell():
    first, last = resumed(out_of_memory("a` | ![x](y)\n# <b>\x1b[31m")).launches
    text = described(resumed(launches=(replace(first, job_id="1|2"), last)))
    assert "| `1\\|2` |" in text
    assert text.endswith("**Launch 1:** `` a` | ![x](y) # <b> ``")


def test_a_secret_is_hidden_even_where_the_cut_would_split_it():
    assert "hf_a" not in described(resumed(out_of_memory("x" * 135 + f" {TOKEN}")))


@pytest.mark.parametrize("filler", ["x", "`", "|", "`|"])
def test_it_fits_into_a_tag_whatever_the_files_hold(filler):
    long = filler * 9000
    failure = replace(out_of_memory(long), path=long)
    launches = tuple(replace(resumed(failure).launches[0], number=number, job_id=long) for number in range(1, 501))
    training = replace(
        resumed(launches=launches, forked_from=long, params={"model": long, "data": long}), failure=failure
    )
    text = describe(training, dict.fromkeys(range(1, 501), "#" * 100), "0" * 32)
    assert len(text) <= 8000
    assert "500](#" in text
    assert "`launches.json`" in text


def test_it_stays_the_same_when_estimated_times_move():
    assert described(resumed(times_estimated=True)) == described(
        resumed(start=START + 999 * MINUTE, times_estimated=True)
    )


def test_a_nested_run_says_which_of_its_steps_were_replaced():
    training = resumed()
    text = describe_launch(training, training.launches[0])
    assert text.startswith("Launch 1 of `tiny`. **Failed** at step 180: out of GPU memory.")
    assert "replaced its steps after 100" in text


def test_a_model_without_a_name_is_told_by_its_shape():
    text = described(clean(params={"num_layers": "24", "hidden_size": "2048", "data_path": "['/data/corpus']"}))
    assert "**Model:** 24 layers, hidden size 2048 · **Data:** `/data/corpus`" in text


def test_a_checkpoint_that_only_a_log_tells_of_is_not_said_to_be_the_last():
    text = described(clean(checkpoints=(Checkpoint(100),), output_dir="out/tiny"))
    assert text.endswith("**Last known checkpoint:** step 100.  \n**Output folder:** `out/tiny`")


def test_launches_that_fail_alike_before_a_step_share_a_row():
    first, last = resumed().launches
    retries = [Launch(number, Outcome.FAILED, START, START, failure=out_of_memory()) for number in (2, 3, 4)]
    rows = described(resumed(launches=(first, *retries, replace(last, number=5)))).splitlines()
    assert [row.split(" | ")[0] for row in rows if row.startswith("| Launch")] == [
        "| Launch 1",
        "| Launches 2-4",
        "| Launch 5",
    ]


def test_only_an_interrupted_training_shows_a_picture():
    assert "(get-artifact?path=history.svg&run_uuid=RUN)" in described(resumed())
    assert "![" not in described(clean())


def test_a_running_training_whose_files_are_gone_has_stopped():
    assert as_stopped(described(clean(outcome=Outcome.RUNNING))).startswith("**Stopped** at step 300.")
