"""A run gets tables, failure excerpts and a picture, each only where there is something to show."""

import json
import math
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from importer.model import Checkpoint, Outcome, Series
from importer.story import artifacts
from tests.support.stories import START, clean, out_of_memory, resumed


def contents(training):
    return {artifact.path: artifact.content.decode() for artifact in artifacts(training)}


def table(training, path):
    stored = json.loads(contents(training)[path], parse_constant=pytest.fail)
    return [dict(zip(stored["columns"], row, strict=True)) for row in stored["data"]]


def shapes(training, style):
    """Those in the plot, without the legend's, which comes first."""
    drawing = ElementTree.fromstring(contents(training)["history.svg"])
    return [node for node in drawing if node.get("class") == style and not node.tag.endswith("text")][1:]


def places(line):
    return np.array([point.split(",") for point in line.get("points").split()], float)


def with_loss(values):
    steps = np.arange(1, len(values) + 1)
    return resumed(series={"loss": Series.of(steps, values, START + steps)})


def test_a_clean_training_has_none():
    assert artifacts(clean()) == []


def test_an_interrupted_training_has_tables_excerpts_and_a_picture():
    assert {artifact.path: artifact.is_table for artifact in artifacts(resumed())} == {
        "checkpoints.json": True,
        "launches.json": True,
        "failures.log": False,
        "history.svg": False,
    }


def test_the_checkpoint_table_says_which_one_to_take():
    rows = table(resumed(), "checkpoints.json")
    assert [(row["step"], row["best"], row["on disk"], row["resumable"], row["eval_loss"]) for row in rows] == [
        (50, "", "no", "", ""),
        (100, "", "yes", "no", 1.5),
        (200, "best", "yes", "no", 1.25),
        (300, "", "yes", "yes", 1.3),
    ]


def test_a_table_with_nan_is_still_json_to_a_browser():
    training = clean(checkpoints=(Checkpoint(10, metrics={"loss": math.nan}, on_disk=True),))
    assert table(training, "checkpoints.json")[0]["loss"] == "nan"


def test_the_launch_table_holds_causes_losses_and_settings_that_differ():
    first, second = table(resumed(), "launches.json")
    assert (first["cause"], first["steps lost"]) == ("cuda_oom", 80)
    assert (second["resumed from"], second["resume_from_checkpoint"]) == (100, "tiny/checkpoint-100")


def test_the_memory_table_has_a_row_per_rank():
    rows = ({"allocated": 10.5, "rank": 0.0}, {"allocated": 12.0, "rank": 1.0})
    assert table(clean(rank_memory=rows), "memory.json") == [
        {"rank": 0, "allocated": 10.5},
        {"rank": 1, "allocated": 12.0},
    ]


def test_each_failure_has_its_excerpt():
    assert contents(resumed())["failures.log"] == (
        "===== Launch 1: out of GPU memory =====\n/archive/tiny/train.log, line 42\n\n"
        "Traceback:\ntorch.OutOfMemoryError: CUDA out of memory.\n"
    )


def test_no_artifact_holds_a_secret():
    training = resumed(out_of_memory("login failed: --password hunter22"), name="api_key=hunter22")
    first, second = training.launches
    training = replace(training, launches=(first, replace(second, settings={"hub_token": "hunter22"})))
    assert "hunter22" not in "".join(contents(training).values())


def test_the_picture_marks_branches_resumes_failures_and_checkpoints():
    drawn = {style: len(shapes(resumed(), style)) for style in ("abandoned", "resume", "failure", "checkpoint", "best")}
    assert drawn == {"abandoned": 1, "resume": 1, "failure": 2, "checkpoint": 3, "best": 1}  # A cross in its lane too.


def test_the_legend_names_only_what_is_drawn():
    words = set(ElementTree.fromstring(contents(resumed())["history.svg"]).itertext())
    assert words & {"failure", "unfinished", "finished"} == {"failure", "finished"}


def test_an_abandoned_branch_leaves_the_surviving_curve_at_the_resume():
    [branch], [surviving], [resume] = (shapes(resumed(), style) for style in ("abandoned", "surviving", "resume"))
    x, y = places(branch)[0]
    assert [x, y] in places(surviving).tolist()
    assert resume.get("d").startswith(f"M{x} ")


def test_a_training_that_failed_and_was_never_resumed_has_a_picture():
    assert "history.svg" in contents(clean(outcome=Outcome.FAILED, failure=out_of_memory()))


def test_a_million_points_make_a_small_picture_that_keeps_a_spike():
    values = np.ones(1_000_000)
    values[654_321] = 9
    assert len(contents(with_loss(values))["history.svg"]) < 40_000
    heights = places(shapes(with_loss(values), "surviving")[0])[:, 1]
    assert (heights < heights.max() - 100).sum() == 1


@pytest.mark.parametrize("values", [[1, 1, 1], [0, 0], [1, math.nan, math.inf, 2], [-1e308, 1e308, 1, 2], [1e-320, 1]])
def test_odd_values_are_drawn_at_finite_places(values):
    assert np.isfinite(places(shapes(with_loss(values), "surviving")[0])).all()


def test_a_name_stays_text_in_the_picture():
    drawing = ElementTree.fromstring(contents(resumed(name="<script>&\x00"))["history.svg"])
    assert "loss of <script>&\ufffd" in drawing.itertext()
