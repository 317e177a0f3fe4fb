import pytest

from tests.support.command_line import write_state


@pytest.fixture
def archive(tmp_path, monkeypatch):
    """Two trainings and an unrelated file, in `runs` below the working folder."""
    monkeypatch.chdir(tmp_path)
    write_state(tmp_path / "runs/done")
    write_state(tmp_path / "runs/halfway", planned=60, first_loss=4.0)
    (tmp_path / "runs/notes.txt").write_text("Ask for more GPUs.\n")
    return tmp_path / "runs"


@pytest.fixture
def store(sqlite_uri, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", sqlite_uri)
    return sqlite_uri
