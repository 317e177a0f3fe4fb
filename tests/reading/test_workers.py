import shutil
import subprocess
import sys

import pytest

from importer.pipeline.reading import gathering, workers
from tests.support.archives import read, state, tar_of, write

FILES = {f"{n}/trainer_state.json": state(60, seed=n) for n in range(6)}


@pytest.fixture
def started(monkeypatch):
    """The worker processes, once they are started."""
    processes, start = [], subprocess.Popen

    def recording(*arguments, **keywords):
        processes.append(start(*arguments, **keywords))
        return processes[-1]

    monkeypatch.setattr(subprocess, "Popen", recording)
    return processes


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr(gathering, "WORTH_WORKERS", 0)
    monkeypatch.setattr(gathering, "TASK_SIZE", 50_000)


def test_a_small_archive_starts_no_worker(tmp_path, started):
    assert len(read(write(tmp_path, FILES), workers=4).trainings) == 6
    assert started == []


def test_workers_read_as_this_process_does_and_are_gone_afterwards(tmp_path, cache_home, started, eager):
    write(tmp_path, FILES | {"x.tar": tar_of({"x/trainer_state.json": state(seed=9)}), "notes.txt": "hello"})
    here = read(tmp_path, workers=1, open_archives=True)
    shutil.rmtree(cache_home)
    there = read(tmp_path, workers=2, open_archives=True)
    assert (there.stories, there.omissions) == (here.stories, here.omissions)
    assert [process.returncode is not None for process in started] == [True, True]


def test_a_file_that_kills_its_worker_fails_alone(tmp_path, monkeypatch, eager):
    dying = (
        "import os; from importer import parsers; parse = parsers.parse; "
        "parsers.parse = lambda file, *rest: os._exit(9) if '/1/' in file.path else parse(file, *rest); serve()"
    )
    monkeypatch.setattr(workers, "_PROGRAM", workers._PROGRAM.replace("serve()", dying))
    found = read(write(tmp_path, FILES), workers=2)
    assert (found.names, found.lasting) == (["0", "2", "3", "4", "5"], False)
    assert "ended the process" in found.failed["trainer_state.json"]


def test_where_no_worker_can_start_this_process_reads(tmp_path, monkeypatch, eager):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "no-python"))
    assert len(read(write(tmp_path, FILES), workers=2).trainings) == 6


def test_a_script_needs_no_main_guard_and_nothing_in_the_archive_is_run(tmp_path):
    script = """
import importer, importer.config
from importer.pipeline.reading import gathering
gathering.WORTH_WORKERS = gathering.TASK_SIZE = 0
print("top")
print(len(importer.read(".", config=importer.config.load_config(workers=2))))
"""
    trap = "open('ran', 'w')"
    runs = write(tmp_path / "runs", FILES | {"numpy.py": trap, "pickle.py": trap})
    write(tmp_path, {"script.py": script})
    assert subprocess.check_output([sys.executable, tmp_path / "script.py"], cwd=runs, text=True) == "top\n6\n"
    assert not (runs / "ran").exists()
