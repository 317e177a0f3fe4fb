"""Event files, as tensorboard itself writes and reads them."""

import json
import random

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_file_loader import EventFileLoader
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.plugins.scalar.summary_v2 import scalar_pb
from tensorboard.plugins.text.summary_v2 import text_pb
from tensorboard.summary.writer.event_file_writer import EventFileWriter
from tensorboard.util.tensor_util import make_ndarray, make_tensor_proto

from importer.model import Ending
from importer.parsers.base import HALF_WRITTEN, MAX_LINE_BYTES
from tests.support.formats import points, points_of, read
from tests.support.samples import START, event_file, tf_record


def simple(tag, value):
    return Summary(value=[Summary.Value(tag=tag, simple_value=value)])


def events(*summaries):
    records = (Event(wall_time=START + step, step=step, summary=summary) for step, summary in summaries)
    return b"".join(tf_record(record.SerializeToString()) for record in records)


def test_every_point_and_time_is_what_tensorboard_reads(tmp_path):
    dice, writer = random.Random(0), EventFileWriter(str(tmp_path), max_queue_size=10_000)
    for step in range(500):
        tensor = scalar_pb("tensor", dice.random())
        if step:
            tensor.value[0].ClearField("metadata")
        odd = dice.choice([0.0, -0.0, float("nan"), float("inf"), 1e-40, dice.random()])
        for summary in (simple("loss", dice.random()), simple("损失", odd), tensor, text_pb("note", "1.5")):
            writer.add_event(Event(wall_time=START + step / 8, step=step, summary=summary))
    writer.close()
    (path,) = tmp_path.iterdir()
    expected = {}
    for event in EventFileLoader(str(path)).Load():
        for value in event.summary.value:
            if value.tag != "note":
                point = event.step, make_ndarray(value.tensor).item(), 1000 * event.wall_time
                expected.setdefault(value.tag, []).append(point)
    (trace,) = read(path.read_bytes()).traces
    assert trace.series.keys() == expected.keys()
    for key, series in trace.series.items():
        np.testing.assert_array_equal(np.column_stack([series.steps, series.values, series.times]), expected[key])


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int32, np.int64, np.uint8])
@pytest.mark.parametrize("packed", [False, True])
def test_a_scalar_tensor_of_any_type_is_a_point(dtype, packed):
    tensor = make_tensor_proto(dtype(3))
    if packed:
        tensor = type(tensor)(dtype=tensor.dtype, tensor_content=dtype(3).tobytes())
    vector = Summary.Value(tag="weights", tensor=make_tensor_proto(np.ones(2, dtype)))
    assert points_of(events((1, Summary(value=[Summary.Value(tag="x", tensor=tensor), vector])))) == {"x": {1: 3}}


def test_hparams_become_params_and_their_placeholder_no_point():
    hparams = hparams_pb({"batch": 32, "lr": 0.5, "act": "relu", "bias": False})
    (trace,) = read(events((0, hparams), (0, simple("hp_metric", -1)), (1, simple("loss", 2)))).traces
    assert trace.setup.params == {"batch": "32", "lr": "0.5", "act": "relu", "bias": "False"}
    assert list(trace.series) == ["loss"]


def test_the_subfolder_of_add_hparams_adds_to_the_training_above_it():
    source = read(events((0, hparams_pb({"lr": 0.5})), (0, simple("best", 2))), "run/1700000000.25/events")
    assert (source.traces, source.folder, source.companion.results) == ((), "/archive/run", {"best": 2})


def test_a_trainers_events_have_the_callbacks_keys_its_params_and_its_folder():
    arguments = text_pb("args/text_summary", json.dumps({"per_device_train_batch_size": 8, "max_steps": 9}))
    tags = ("train/loss", "eval/loss", "eval/wiki_loss", "train/rewards/chosen", "train/train_runtime")
    source = read(events((0, arguments), *((5, simple(tag, 1)) for tag in tags)), "out/runs/Jan01_node01/events")
    (trace,) = source.traces
    assert list(trace.series) == ["loss", "eval_loss", "eval_wiki_loss", "rewards/chosen", "train_runtime"]
    assert (source.folder, trace.setup.planned_steps, trace.ending) == ("/archive/out", 9, Ending.FINISHED)


def test_another_programs_train_and_eval_tags_stay_as_written():
    assert list(points_of(event_file([("train/loss", 1, 1), ("eval/loss", 1, 1)]))) == ["train/loss", "eval/loss"]


def test_a_trainers_evaluation_after_training_is_no_launch():
    tags = ("eval/loss", "eval/runtime", "eval/samples_per_second", "train/epoch")
    source = read(event_file((tag, 300, 2) for tag in tags), "out/runs/Jan01_node01/events")
    assert (source.traces, source.companion.results["eval_loss"]) == ((), 2)


def test_a_trainers_evaluation_of_several_sets_after_training_is_no_launch():
    tags = ("eval/wiki_loss", "eval/wiki_runtime", "eval/wiki_samples_per_second")
    source = read(event_file([(tag, 40, 2.0) for tag in tags]), "out/runs/Jan04/events.out.tfevents.1")
    assert (source.traces, source.companion.results["eval_wiki_loss"]) == ((), 2.0)


def test_a_purge_step_is_a_resume():
    start = tf_record(Event(wall_time=START, step=101, session_log=SessionLog(status="START")).SerializeToString())
    (trace,) = read(start + events((110, simple("loss", 1)))).traces
    assert (trace.resumed, trace.resumed_from) == (True, 100)


def test_the_last_write_at_a_step_wins():
    assert points_of(event_file([("loss", 1, 4), ("loss", 1, 3), ("loss", 2, 2), ("loss", 2, 1)]))["loss"] == {
        1: 3,
        2: 1,
    }


THREE = event_file(("loss", step, step) for step in (1, 2, 3))
RECORD = len(THREE) - len(event_file(("loss", step, step) for step in (1, 2)))


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 0xFF]) + data[at + 1 :]


@pytest.mark.parametrize(
    ("data", "steps", "note"),
    [
        (THREE[:-1], [1, 2], HALF_WRITTEN),
        (THREE + bytes(512), [1, 2, 3], HALF_WRITTEN),
        (flipped(THREE, len(THREE) - RECORD - 6), [1, 3], "damaged records"),
        (flipped(THREE, len(THREE) - RECORD), [1, 2], "damaged from byte"),
    ],
    ids=["torn", "zeroed", "a damaged record", "a damaged length"],
)
def test_what_cannot_be_trusted_is_left_out_and_reported(data, steps, note):
    source = read(data)
    assert list(points(source.traces[0])["loss"]) == steps
    assert note in source.notes[0]


def test_a_huge_record_is_passed_over():
    source = read(THREE + tf_record(bytes(MAX_LINE_BYTES + 1)) + events((4, simple("loss", 4))))
    assert (list(points(source.traces[0])["loss"]), source.notes) == ([1, 2, 3, 4], ())


@pytest.mark.parametrize("folder", ["ce_loss_val", "ce/loss/val"])
def test_the_folder_that_add_scalars_makes_for_a_curve_belongs_to_the_run_above_it(folder):
    source = read(event_file([("ce/loss", 0, 2, START - 0.001), ("ce/loss", 1, 1)]), f"run/{folder}/events")
    assert (source.folder, points(source.traces[0])) == ("/archive/run", {"ce/loss/val": {0: 2, 1: 1}})


def test_a_run_that_is_named_after_its_only_tag_keeps_its_folder():
    source = read(event_file([("loss", 0, 2), ("loss", 1, 1)]), "loss_v2/events")
    assert (source.folder, list(source.traces[0].series)) == ("/archive/loss_v2", ["loss"])
