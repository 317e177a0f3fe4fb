import json
import math

import pytest

from tests.support.archives import config_from, read, state, write

TEAM = {"ana/asr/small/trainer_state.json": state(), "bo/llm/big/trainer_state.json": state(seed=1)}
RULES = """
name = "old {name}"
tags = { source = "archive", year = 2021 }

[[rules]]
match = "runs/{user}/{project}"
owner = "{user}"
name = "{project}/{folder}"
tags.team.project = "{project}"

[[rules]]
match = "llm"
experiment = "llm-{format}"
"""


@pytest.fixture
def trainings(tmp_path):
    def configured(toml, files, **flags):
        return read(write(tmp_path / "runs", files), config=config_from(tmp_path, toml, **flags)).trainings

    return configured


def test_rules_label_trainings_from_parts_of_their_paths(trainings):
    found = trainings(RULES, TEAM)
    assert [(each.name, each.owner, each.experiment) for each in found] == [
        ("asr/small", "ana", None),
        ("llm/big", "bo", "llm-trainer_state"),
    ]
    assert found[0].tags == {"source": "archive", "year": "2021", "team.project": "asr"}


def test_a_training_that_no_rule_matches_gets_only_what_is_for_all(trainings):
    [training] = trainings(RULES, {"loose/trainer_state.json": state()})
    assert (training.name, list(training.tags)) == ("old loose", ["source", "year"])


def test_the_experiment_flag_beats_the_rules(trainings):
    assert {each.experiment for each in trainings(RULES, TEAM, experiment="trial")} == {None}


def test_a_rule_may_spell_its_path_through_a_link(tmp_path, trainings):
    (tmp_path / "scratch").mkdir()
    (tmp_path / "runs").symlink_to("scratch")
    assert [each.owner for each in trainings(RULES, TEAM)] == ["ana", "bo"]


def test_keys_are_dropped_and_renamed_and_identity_stays(trainings):
    files = {"run/checkpoint-5/trainer_state.json": state(grad_norm=1.0, lr=0.1)}
    toml = "[metrics]\ndrop = ['grad_*', 'epoch']\nrename.loss = 'train/loss'\n[params]\nrename.max_steps = 'steps'"
    [plain], [training] = trainings("", files), trainings(toml, files)
    assert list(training.series) == list(training.launches[0].series) == ["train/loss", "lr"]
    assert "loss" not in training.checkpoints[0].metrics
    assert (training.params["steps"], "max_steps" in training.params) == ("100000", False)
    assert training.fingerprints == plain.fingerprints


@pytest.mark.parametrize(
    ("rename", "expected"),
    [("a = 'b'", {"a": 1, "b": 2}), ("a = 'c', b = 'c'", {"c": 1, "b": 2}), ("a = 'b', b = 'c'", {"b": 1, "c": 2})],
)
def test_a_rename_never_merges_two_keys(trainings, rename, expected):
    toml = f"metrics.drop = ['loss', 'epoch']\nmetrics.rename = {{ {rename} }}"
    [training] = trainings(toml, {"trainer_state.json": state(a=1, b=2)})
    assert {key: points.at(1) for key, points in training.series.items()} == expected


def test_thinning_keeps_a_point_a_stretch_and_never_changes_its_mind(trainings):
    toml = "[metrics.thin]\n'*' = 10\nepoch = 1"
    [early], [late] = (trainings(toml, {"trainer_state.json": state(steps)}) for steps in (25, 35))
    assert early.series["loss"].steps.tolist() == [1, 10, 20]
    assert late.series["loss"].steps.tolist() == [1, 10, 20, 30]
    assert len(late.series["epoch"]) == 35


def test_thinning_keeps_a_spike_to_nan_and_the_end_of_a_finished_training(trainings):
    document = json.loads(state(25)) | {"max_steps": 25}
    document["log_history"][12]["loss"] = math.nan
    [training] = trainings("metrics.thin = 10", {"trainer_state.json": json.dumps(document)})
    assert training.series["loss"].steps.tolist() == [1, 10, 13, 14, 20, 25]


def test_split_parts_what_the_files_would_join(trainings):
    files = {f"run/checkpoint-{n}/trainer_state.json": state(n) for n in (5, 9)}
    assert len(trainings("", files)) == 1
    assert len(trainings("split = 'run/checkpoint-*'", files)) == 2


def test_join_unites_what_the_files_would_part(trainings):
    files = {"a/log.csv": "step,loss\n1,0.9\n2,0.8\n3,0.7\n", "b/log.csv": "step,loss\n7,0.3\n8,0.2\n9,0.1\n"}
    assert len(trainings("", files)) == 2
    [training] = trainings("join = [['runs/a', 'runs/b']]", files)
    assert training.series["loss"].steps.tolist() == [1, 2, 3, 7, 8, 9]


def test_a_dialect_and_a_param_pattern_read_an_in_house_log(trainings):
    toml = r"""
params.patterns = ['Loading model (?P<model>\S+)']
dialects = [{ name = "ours", pattern = 'tick (?P<step>\d+) cost (?P<loss>\S+)' }]
"""
    log = "Loading model tiny-bert\n" + "".join(f"tick {n} cost {1 / n}\n" for n in range(1, 6))
    [training] = trainings(toml, {"job.out": log})
    assert (training.series["loss"].at(4), training.params["model"]) == (0.25, "tiny-bert")
