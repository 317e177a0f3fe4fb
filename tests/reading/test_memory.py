import shutil
import tempfile
import tracemalloc

import pytest

from importer.config import Config
from importer.pipeline import reading
from importer.pipeline.reading import buffers, gathering
from tests.support.archives import read, state, tar_of, write

FILES = {f"{n}/trainer_state.json": state(2000, seed=n, lr=n / 7) for n in range(30)}
POINTS_IN_BYTES = 30 * 2000 * 4 * 8


@pytest.fixture(autouse=True)
def small_budgets(monkeypatch):
    monkeypatch.setattr(buffers, "MEMORY_BUDGET", 0)
    monkeypatch.setattr(buffers, "SEGMENT", 100_000)
    monkeypatch.setattr(gathering, "TASK_SIZE", 1)


@pytest.mark.parametrize("packed", [False, True])
def test_the_points_of_waiting_trainings_are_not_held_in_memory(tmp_path, packed):
    config = Config(open_archives=True, workers=1)
    listing = reading.survey([write(tmp_path, {"runs.tar": tar_of(FILES)} if packed else FILES)], config)
    read(tmp_path, config=config)  # From here on they come from the cache, and every module is loaded.
    tracemalloc.start()
    try:
        with reading.read(listing, config) as found:
            held, _ = tracemalloc.get_traced_memory()
            assert len(found.groups) == 30
    finally:
        tracemalloc.stop()
    assert held < POINTS_IN_BYTES / 3


def test_points_read_the_same_from_disk_and_outlive_the_reading(tmp_path, cache_home, monkeypatch):
    from_disk = read(write(tmp_path, dict(list(FILES.items())[:4])))
    shutil.rmtree(cache_home)

    def full(**_):
        raise OSError("No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", full)
    assert from_disk.stories == read(tmp_path).stories
    assert from_disk.trainings[3].series["loss"].at(2000) == 3 + 1 / 2000
