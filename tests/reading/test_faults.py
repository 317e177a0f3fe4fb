"""One bad file, or a bug that one file or training meets, never stops the rest."""

import builtins
import errno
import json
import sysconfig
from pathlib import Path

import pytest

from importer import assembly, parsers
from importer.config import Config
from importer.pipeline import reading
from tests.support.archives import read, state, tar_of, write

FILES = {f"{name}/trainer_state.json": state(seed=seed) for seed, name in enumerate(["a", "bad", "c", "d"])}


def break_on_bad(monkeypatch, module, name, paths_of, error):
    real = getattr(module, name)

    def broken(first, *others, **keywords):
        if any("/bad/" in str(path) for path in paths_of(first)):
            raise error
        return real(first, *others, **keywords)

    monkeypatch.setattr(module, name, broken)


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize(
    ("module", "name", "paths_of"),
    [
        (parsers, "parse", lambda file: [file.path]),
        (assembly, "group", lambda sources: [source.file.path for source in sources]),
        (assembly, "build", lambda group: [file.path for file in group.files]),
    ],
)
def test_a_bug_costs_one_training_and_is_reported_without_secrets(
    tmp_path, monkeypatch, module, name, paths_of, packed
):
    break_on_bad(monkeypatch, module, name, paths_of, KeyError("--password hunter2"))
    found = read(write(tmp_path, {"runs.tar": tar_of(FILES)} if packed else FILES), open_archives=True)
    assert found.names == ["a", "c", "d"]
    [reason] = found.failed.values()
    assert "a bug" in reason
    assert "test_faults.py" in reason
    assert "KeyError" in reason
    assert "hunter2" not in reason


@pytest.mark.parametrize("error", [OSError(errno.EIO, "Input/output error"), MemoryError()])
def test_a_failure_that_may_pass_is_tried_again(tmp_path, monkeypatch, error):
    write(tmp_path, FILES)
    with monkeypatch.context() as patch:
        break_on_bad(patch, builtins, "open", lambda path: [path], error)
        found = read(tmp_path)
    assert (found.names, list(found.failed), found.lasting) == (["a", "c", "d"], ["trainer_state.json"], False)
    assert read(tmp_path).names == ["a", "bad", "c", "d"]


def test_a_file_that_vanishes_after_the_survey_is_no_failure(tmp_path):
    listing = reading.survey([write(tmp_path, FILES)], Config())
    (tmp_path / "bad/trainer_state.json").unlink()
    with reading.read(listing, Config()) as found:
        assert len(found.groups) == 3
        assert [omission.fate for omission in found.omissions] == ["skipped"]


def test_a_datasets_files_make_no_run_and_one_line(tmp_path):
    write(tmp_path, {f"labels/{n}.json": json.dumps({"id": n, "label": "cat"}) for n in range(150)})
    found = read(tmp_path)
    [line] = found.omissions
    assert (found.trainings, line.fate) == ([], "skipped")
    assert "150" in line.reason


def test_installed_libraries_make_no_run_with_pruning_off():
    libraries = Path(sysconfig.get_path("purelib"))
    named = [libraries / name for name in ("numpy", "pandas", "sklearn", "mlflow", "tensorboard")]
    folders = [*filter(Path.exists, named), *libraries.glob("*.dist-info")]
    found = read(*folders, prune=False, workers=1)
    assert len(found.omissions) > 500
    assert (found.trainings, found.failed) == ([], {})
