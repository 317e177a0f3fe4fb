"""Params are those of the live callback, and reading them runs nothing."""

import argparse
import enum
import json
import os
import pickle
from pathlib import PurePosixPath

import pytest

from importer.errors import NotASourceError
from tests.support.formats import ROOT, read


def params_of(content, name="training_args.bin"):
    return read(content, name).companion.setup.params


def pickled(protocol=2, **settings):
    return pickle.dumps(argparse.Namespace(per_device_train_batch_size=8, **settings), protocol)


@pytest.mark.parametrize("recording", ["transformers-4", "transformers-5"])
def test_params_have_the_keys_and_values_that_the_live_callback_logged(recording):
    folder = ROOT / "tests/data/live-params" / recording  # Made by scripts/record-live-params.
    live = json.loads((folder / "params.json").read_text())
    del live["_name_or_path"]  # No file of the output folder holds it.
    backfilled = {}
    for name in ("config.json", "training_args.bin"):
        backfilled |= params_of((folder / "out" / name).read_bytes(), name)
    assert len(live) > 150
    assert backfilled == live


def test_nothing_in_a_pickle_is_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    assert params_of(pickled(hook=Trap(), seed=7))["seed"] == "7"
    assert not (tmp_path / "sprung").exists()


class Schedule(enum.Enum):
    COSINE = "cosine"


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_enums_paths_and_nested_objects_become_their_values(protocol):
    nested = argparse.Namespace(split=False)
    found = params_of(pickled(protocol, kind=Schedule.COSINE, path=PurePosixPath("/a/b"), nested=nested, pair=(1, 2)))
    expected = {"kind": "cosine", "path": "/a/b", "nested": "{'split': False}", "pair": "(1, 2)"}
    assert found == expected | {"per_device_train_batch_size": "8"}


def test_a_token_is_masked_as_the_callback_masks_it():
    assert params_of(pickled(hub_token="not for the server"))["hub_token"] == "<HUB_TOKEN>"


def test_values_that_the_callback_would_drop_are_dropped_without_being_spelled():
    cycle, doubling = [], ["x"]
    cycle.append(cycle)
    for _ in range(60):
        doubling = [doubling, doubling]
    found = params_of(pickled(cycle=cycle, doubling=doubling, long="x" * 6001, huge=10**5000, seed=7))
    assert set(found) == {"per_device_train_batch_size", "seed"}


def test_half_written_arguments_are_skipped():
    data = (ROOT / "tests/data/live-params/transformers-5/out/training_args.bin").read_bytes()
    with pytest.raises(NotASourceError, match="half-written"):
        read(data[:2000])


def test_nothing_in_yaml_is_run(tmp_path):
    found = params_of(f"lr: 0.1\nepochs: 2\nhook: !!python/object/apply:os.mkdir ['{tmp_path}/sprung']\n", "args.yaml")
    assert found["lr"] == "0.1"
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("doubled", ["[*{0}, *{0}]", "{{<<: [*{0}, *{0}]}}", "{{x: *{0}, y: *{0}}}"])
def test_yaml_that_doubles_sixty_times_is_read_at_once(doubled):
    levels = "".join(f"a{n + 1}: &a{n + 1} {doubled.format(f'a{n}')}\n" for n in range(60))
    assert params_of("lr: 0.1\nepochs: 2\na0: &a0 {b: 1}\n" + levels, "args.yaml")["epochs"] == "2"


def test_a_run_name_that_only_repeats_the_output_folder_is_none():
    assert read(pickled(output_dir="out", run_name="out")).companion.setup.run_name is None
    assert read(pickled(output_dir="out", run_name="try 2")).companion.setup.run_name == "try 2"


def test_a_streamed_trainings_steps_are_planned_but_minus_one_is_no_plan():
    assert [read(pickled(max_steps=steps)).companion.setup.planned_steps for steps in (500, -1)] == [500, None]
