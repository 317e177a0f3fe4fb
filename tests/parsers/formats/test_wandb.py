"""W&B's run files, made of wandb's own messages. tests/data/golden holds one that wandb itself wrote."""

import json

import pytest
from wandb.proto import wandb_internal_pb2 as proto

from importer.model import Cause, Ending
from importer.parsers.base import HALF_WRITTEN
from tests.support.formats import points, points_of, read
from tests.support.samples import START, wandb_file

OOM = "Traceback (most recent call last):\ntorch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB\n"


def items(values):
    return [{"key": key, "value_json": json.dumps(value)} for key, value in values.items()]


def history(step, **values):
    return {"history": {"item": items(values | {"_step": step, "_timestamp": START + step})}}


def run_file(*records, **run):
    opening = {"run": {"run_id": "abc", "start_time": {"seconds": START}, **run}}
    return wandb_file(proto.Record(**record).SerializeToString() for record in (opening, *records))


LONG = run_file(*(history(step, loss=step / 3, note="x" * 97 * (step % 5) ** 5) for step in range(40)))


def test_records_that_span_blocks_are_read_whole():
    assert points_of(LONG) == {"loss": {step: step / 3 for step in range(40)}}


def test_a_torn_end_is_reported():
    source = read(LONG[:-10])
    assert (source.traces[0].last_step, source.notes) == (38, (HALF_WRITTEN,))


def test_reading_goes_on_after_a_damaged_block():
    source = read(LONG[:200_000] + b"?" + LONG[200_001:])
    found = points(source.traces[0])["loss"]
    assert 35 <= len(found) < 40
    assert found == {step: step / 3 for step in found}
    assert "damaged" in source.notes[0]


def test_the_name_the_config_and_its_updates_are_kept():
    update = {"config": {"update": items({"lr": 0.2, "model": {"depth": 4}, "_wandb": {"t": 1}})}}
    data = run_file(update, history(0, loss=1), display_name="calm-sea-7", config={"update": items({"lr": 0.1})})
    (trace,) = read(data).traces
    assert trace.setup.params == {"lr": "0.2", "model.depth": "4", "wandb_run_id": "abc"}
    assert (trace.setup.run_name, trace.started) == ("calm-sea-7", 1000 * START)


@pytest.mark.parametrize(
    ("records", "ending", "cause"),
    [
        ([{"exit": {"exit_code": 0}}], Ending.FINISHED, None),
        ([{"output_raw": {"line": OOM}}, {"exit": {"exit_code": 0}}], Ending.FINISHED, None),
        ([], Ending.OPEN, None),
        ([{"output_raw": {"line": OOM}}], Ending.OPEN, Cause.CUDA_OOM),
        ([{"exit": {"exit_code": 1}}], Ending.OPEN, Cause.EXCEPTION),
        ([{"exit": {"exit_code": 255}}], Ending.OPEN, Cause.INTERRUPTED),
        ([{"preempting": {}}, {"exit": {"exit_code": 1}}], Ending.OPEN, Cause.PREEMPTED),
    ],
)
def test_the_exit_code_and_the_console_tell_how_it_ended(records, ending, cause):
    (trace,) = read(run_file(history(0, loss=1), *records)).traces
    assert (trace.ending, trace.failure and trace.failure.cause) == (ending, cause)


def test_a_resumed_run_says_so():
    assert read(run_file(history(50, loss=1), resumed=True)).traces[0].resumed


def test_a_summary_adds_only_keys_without_a_history_and_only_at_the_end():
    logged = history(0, acc=0.25), history(1, loss=1), {"summary": {"update": items({"acc": 0.25, "best": 0.5})}}
    assert "best" not in points_of(run_file(*logged))
    assert points_of(run_file(*logged, {"exit": {}})) == {"acc": {0: 0.25}, "loss": {1: 1}, "best": {1: 0.5}}


def test_a_trainers_run_has_its_global_steps_and_the_callbacks_keys():
    rows = [{"train/global_step": 10 * n, "train/epoch": n, "train/loss": 1 / n} for n in (1, 2)]
    found = points_of(run_file(*(history(call, **row) for call, row in enumerate(rows))))
    assert found == {"epoch": {10: 1, 20: 2}, "loss": {10: 1, 20: 0.5}}


def test_the_size_of_an_image_is_no_metric():
    assert list(points_of(run_file(history(0, loss=1, sample={"_type": "image-file", "width": 64})))) == ["loss"]


def test_typed_items_are_read():
    typed = [{"key": "a", "number": 0.5}, {"key": "b", "integer": -3}, {"nested_key": ["c", "d"], "boolean": True}]
    found = points_of(run_file({"history": {"item": typed, "step": {"num": 4}}}))
    assert found == {"a": {4: 0.5}, "b": {4: -3}, "c.d": {4: 1}}


def test_the_console_copy_of_a_run_only_stands_in_for_its_history():
    log = "".join(f"iter {step}: loss 3.5000, time 120.50ms, mfu 20.00%\n" for step in (0, 10, 20))
    copy, other = read(log, "run-20240101_120000-abc/files/output.log"), read(log, "files/output.log")
    assert (copy.stands_in, copy.folder) == (True, "/archive/run-20240101_120000-abc")
    assert (other.stands_in, other.folder) == (False, None)


def test_a_summary_with_the_trainers_closing_figures_is_finished():
    summary = {"_step": 3, "_timestamp": START, "train/global_step": 30, "train/train_runtime": 4.5}
    (trace,) = read(json.dumps(summary), "wandb-summary.json").traces
    assert (trace.ending, trace.last_step) == (Ending.FINISHED, 30)
