import os
import threading
import time

import pytest

from importer.archive import Scope, globs, survey
from importer.errors import UsageError
from tests.support.archives import count_calls, write


def files(root, **scope):
    return [os.path.relpath(file.path, root) for file in survey([root], Scope(**scope)).files]


def omissions(root, **scope):
    return {os.path.relpath(each.path, root): each for each in survey([root], Scope(**scope)).omissions}


@pytest.mark.parametrize(
    ("inside", "pruned"),
    [
        (".git/logs/HEAD", ".git"),
        ("lib/site-packages/x/train.log", "lib/site-packages"),
        ("my-env/pyvenv.cfg", "my-env"),
        ("miniforge/conda-meta/history", "miniforge"),
        ("downloads/CACHEDIR.TAG", "downloads"),
        ("hub/models--org--name/snapshots/a/trainer_state.json", "hub/models--org--name"),
    ],
)
def test_environments_and_caches_are_pruned_and_named(tmp_path, inside, pruned):
    write(tmp_path, {inside: "x", "run/train.log": "x"})
    assert files(tmp_path) == ["run/train.log"]
    assert omissions(tmp_path)[pruned].fate == "pruned"
    assert inside in files(tmp_path, prune=False)


def test_a_named_folder_is_read_though_it_looks_like_clutter(tmp_path):
    write(tmp_path, {".venv/pyvenv.cfg": "x", ".venv/train.log": "x"})
    assert "train.log" in files(tmp_path / ".venv")


def test_our_own_stores_are_never_read_even_with_pruning_off(tmp_path):
    attached = f"proxied/1/{'a1' * 16}/artifacts/train.log"
    write(tmp_path, {"mlruns/0/meta.yaml": "x", attached: "x", "mlflow.db": "x", "store/0/meta.yaml": "x"})
    assert files(tmp_path, prune=False, stores=(str(tmp_path / "store"),)) == []


@pytest.mark.parametrize(
    ("glob", "path", "matches"),
    [
        ("*.out", "/a/b/job.out", True),
        ("old", "/a/old/b/c.log", True),
        ("old", "/a/older/c.log", False),
        ("old/", "/a/old/c.log", True),
        ("./a/old/**", "/x/a/old/b/c.log", True),
        ("a/*/c.log", "/a/b/b/c.log", False),
        ("a/**/c.log", "/a/b/b/c.log", True),
        ("/b", "/a/b", False),
        ("rank[1-7].log", "/a/rank3.log", True),
        ("rank[!0].log", "/a/rank0.log", False),
        ("run (1)+", "/a/run (1)+", True),
        ("s3://bucket/a", "s3://bucket/a/b.log", True),
    ],
)
def test_globs_read_as_in_gitignore(glob, path, matches):
    assert bool(globs.matcher([glob])(path)) is matches


def test_an_excluded_folder_is_not_entered(tmp_path, monkeypatch):
    write(tmp_path, {"old/a/train.log": "x", "new/train.log": "x", "new/debug.log": "x"})
    calls = count_calls(monkeypatch, tmp_path)
    assert files(tmp_path, excludes=("old", "debug.*")) == ["new/train.log"]
    assert not [path for _, path in calls if path.startswith("old")]


def test_an_exclude_does_not_match_the_folders_above_a_root(tmp_path):
    write(tmp_path, {"data/runs/a/train.log": "x", "data/runs/a/data/rows.csv": "x"})
    assert files(tmp_path / "data/runs", excludes=("data/**",)) == ["a/train.log"]


def test_an_exclude_may_spell_its_path_through_a_link(tmp_path):
    write(tmp_path, {"scratch/old/train.log": "x"})
    (tmp_path / "runs").symlink_to("scratch")
    assert files(tmp_path / "runs", excludes=(f"{tmp_path}/runs/old",)) == []


def test_a_survey_costs_one_stat_a_candidate_and_nothing_for_a_dataset(tmp_path, monkeypatch):
    write(tmp_path, {"run/train.log": "x", "run/checkpoint-5/model.safetensors": "x"})
    write(tmp_path, {f"images/{n}.JPG": "" for n in range(300)})
    calls = count_calls(monkeypatch, tmp_path)
    listing = survey([tmp_path], Scope())
    assert dict(calls) == {
        ("scandir", "run"): 1,
        ("scandir", "run/checkpoint-5"): 1,
        ("scandir", "images"): 1,
        ("stat", "run/train.log"): 1,
        ("stat", "run/checkpoint-5/model.safetensors"): 1,
    }
    assert [each.reason for each in listing.omissions] == [
        "holds 301 files of weights, data or code, which are never opened"
    ]


def test_calls_overlap_on_a_slow_file_system(tmp_path, monkeypatch):
    write(tmp_path, {f"{n}/train.log": "x" for n in range(60)})
    expected, threads = files(tmp_path), {"stat": set(), "scandir": set()}

    def slowed(name, real):
        def call(*arguments, **keywords):
            threads[name].add(threading.get_ident())
            time.sleep(0.005)
            return real(*arguments, **keywords)

        return call

    for name in threads:
        monkeypatch.setattr(os, name, slowed(name, getattr(os, name)))
    assert files(tmp_path) == expected
    assert min(map(len, threads.values())) > 2


def test_checkpoint_folders_are_weighed_with_their_shards(tmp_path):
    write(
        tmp_path,
        {
            "run/checkpoint-50/model.safetensors": "x" * 100,
            "run/checkpoint-50/global_step50/rank_0_optim_states.pt": "x" * 20,
            "gpt/iter_0001000/mp_rank_00/model_optim_rng.pt": "x" * 7,
            "run/checkpoint-best/model.safetensors": "x",
        },
    )
    assert [(each.step, each.size, each.names) for each in survey([tmp_path], Scope()).folders] == [
        (1000, 7, {"mp_rank_00/model_optim_rng.pt"}),
        (50, 120, {"model.safetensors", "global_step50/rank_0_optim_states.pt"}),
    ]


def test_links_are_followed_once_and_loops_end(tmp_path):
    root = write(tmp_path, {"runs/a/train.log": "x", "far/b/train.log": "x"}) / "runs"
    links = {"a/up": "..", "self": "self", "latest": "a", "b": "../far/b", "b2": "../far/b", "x.log": "a/train.log"}
    for link, target in links.items():
        (root / link).symlink_to(target)
    (tmp_path / "far/b/back").symlink_to(root)
    assert files(root) == ["../far/b/train.log", "a/train.log"]
    assert omissions(root)["self"].fate == "skipped"


def test_overlapping_roots_list_a_file_once(tmp_path):
    write(tmp_path, {"a/train.log": "x"})
    assert len(survey([tmp_path, tmp_path / "a", tmp_path / "a/train.log"], Scope()).files) == 1


def test_a_pipe_is_never_a_candidate(tmp_path):
    os.mkfifo(tmp_path / "train.log")
    assert files(tmp_path) == []
    with pytest.raises(UsageError, match="neither a file nor a folder"):
        survey([tmp_path / "train.log"], Scope())


@pytest.mark.parametrize(
    ("call", "name", "error", "fate"),
    [("scandir", "a", PermissionError, "failed"), ("stat", "a/train.log", FileNotFoundError, "skipped")],
)
def test_what_is_unreadable_or_vanishes_costs_nothing_else(tmp_path, monkeypatch, call, name, error, fate):
    write(tmp_path, {"a/train.log": "x", "b/train.log": "x"})
    real = getattr(os, call)

    def failing(path, **keywords):
        if path == str(tmp_path / name):
            raise error
        return real(path, **keywords)

    monkeypatch.setattr(os, call, failing)
    assert files(tmp_path) == ["b/train.log"]
    assert omissions(tmp_path)[name].fate == fate


def test_a_missing_root_is_a_wrong_call_and_an_empty_one_is_named(tmp_path):
    with pytest.raises(UsageError, match="nowhere does not exist"):
        survey([tmp_path / "nowhere"], Scope())
    (tmp_path / "mount").mkdir()
    assert survey([tmp_path], Scope()).empty_roots == (str(tmp_path),)


@pytest.mark.parametrize(
    ("change", "matters"),
    [({"run/train.log": "xy"}, True), ({"run/checkpoint-1/optimizer.pt": "x"}, True), ({"run/1.jpg": "x"}, False)],
)
def test_the_digest_follows_what_trainings_are_made_from(tmp_path, change, matters):
    before = survey([write(tmp_path, {"run/train.log": "x"})], Scope()).digest
    assert (survey([write(tmp_path, change)], Scope()).digest != before) is matters
