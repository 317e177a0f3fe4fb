"""Rows of JSON, with what programs and launchers put around them."""

import json

import pytest

from tests.support.formats import lines, points, points_of, read

ROWS = [{"step": 1, "loss": 1.5}, {"step": 2, "loss": 0.25}]
CLEAN = {"loss": {1: 1.5, 2: 0.25}}


@pytest.mark.parametrize(
    "form",
    [
        "[rank0]: %s\n",
        " 3: %s\n",
        "2024-01-01T10:00:00.000000000Z stdout F %s\n",
        "\x1b[32m%s\x1b[0m\n",
        "%s\nBest so far\nSaving\n",
    ],
)
def test_rows_read_the_same_whatever_is_printed_around_them(form):
    assert points_of("".join(form % json.dumps(row) for row in ROWS)) == CLEAN


def test_a_header_may_be_longer_than_the_head_of_its_file():
    (trace,) = read(lines({"env_info": "", "config": "a = 1\n" * 20_000, "seed": 7}, *ROWS)).traces
    assert (points(trace), trace.setup.params["seed"]) == (CLEAN, "7")


def test_a_row_that_names_its_config_is_no_header():
    assert points_of(lines(*({"step": step, "config": "small", "reward": 1} for step in (1, 2)))) == {
        "reward": {1: 1, 2: 1}
    }


def test_a_first_row_with_a_list_is_read_before_a_second_is_written():
    assert points_of(lines({"epoch": 0, "train_loss": 0.5, "test_bbox": [0.1, 0.2]})) == {"train_loss": {0: 0.5}}


def test_a_history_inside_an_object_is_read_with_its_settings():
    (trace,) = read(json.dumps({"config": {"lr": 0.1}, "history": ROWS}, indent=1)).traces
    assert (points(trace), trace.setup.params) == (CLEAN, {"lr": "0.1"})


def test_the_stages_of_a_config_are_no_history():
    config = {
        "lr": 0.1,
        "batch_size": 8,
        "stages": [{"epoch": 1, "loss_weight": 0.5}, {"epoch": 9, "loss_weight": 1.0}],
    }
    assert read(json.dumps(config), "config.json").format == "settings"


@pytest.mark.parametrize(("opening", "between"), [("[", "\n,"), ("[", ","), ("", "\n")])
def test_a_kaggle_log_may_be_a_list_or_a_record_a_line(opening, between):
    printed = [f"iter {step}: loss 3.5000, time 120.50ms, mfu 20.00%\n" for step in (0, 10, 20)]
    records = [json.dumps({"stream_name": "stdout", "time": 1.5, "data": line}) for line in printed]
    assert points_of(opening + between.join(records))["loss"] == {0: 3.5, 10: 3.5, 20: 3.5}
