import os
import shutil
import time

import pytest

from importer import parsers
from tests.support.archives import count_calls, megatron_lines, opened, read, state, tar_of, write

FILES = {
    "a/checkpoint-40/trainer_state.json": state(40),
    "a/checkpoint-80/trainer_state.json": state(80),
    "a/notes.txt": "nothing here",
    "b/trainer_state.json": state(50, seed=1),
    "c/trainer_state.json": state(50, seed=2).replace('"step": 7', '"step": ]'),
}
TOKEN = "hf_" + "aB3" * 12


def cached(cache_home):
    return [path for path in cache_home.rglob("*") if path.is_file() and path.name != "CACHEDIR.TAG"]


def test_unchanged_files_are_not_opened_again(tmp_path, monkeypatch):
    first = read(write(tmp_path, FILES))
    calls = count_calls(monkeypatch, tmp_path)
    second = read(tmp_path)
    assert opened(calls) == []
    assert (second.stories, second.omissions) == (first.stories, first.omissions)
    assert second.names == ["a", "b"]


def test_only_a_changed_file_is_opened_however_wide_the_path(tmp_path, monkeypatch):
    read(write(tmp_path, FILES))
    write(tmp_path, {"a/checkpoint-90/trainer_state.json": state(90)})
    calls = count_calls(monkeypatch, tmp_path)
    read(tmp_path / "a/checkpoint-90")
    read(tmp_path / "a")
    assert read(tmp_path).trainings[0].last_step == 90
    assert opened(calls) == ["a/checkpoint-90/trainer_state.json"]


def test_a_rewrite_that_keeps_size_and_time_is_noticed(tmp_path):
    path = write(tmp_path, {"trainer_state.json": state(2, seed=1)}) / "trainer_state.json"
    before = path.stat()
    read(tmp_path)
    time.sleep(0.02)  # Longer than a tick of the file system's clock.
    path.write_text(state(2, seed=2))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert read(tmp_path).trainings[0].series["loss"].at(1) == 3


def test_other_settings_read_again(tmp_path):
    write(tmp_path, {"runs/train.log": megatron_lines(1, 3)})
    utc, east = (read(tmp_path / "runs", timezone=zone).trainings[0].ended for zone in ("UTC", "+02:00"))
    assert utc - east == 2 * 3600 * 1000


@pytest.mark.parametrize(
    "spoil", [lambda data: data[:-9], lambda data: data[:-1] + b"?", lambda data: b"", bytes.upper]
)
def test_a_spoiled_cache_is_a_miss(tmp_path, cache_home, spoil):
    expected = read(write(tmp_path, FILES)).stories
    for path in cached(cache_home):
        path.write_bytes(spoil(path.read_bytes()))
    assert read(tmp_path).stories == expected


def test_a_cache_that_cannot_be_written_costs_only_time(tmp_path, cache_home):
    write(cache_home, {"mlflow-backfill": "a file, so that not even root can make the folder"})
    assert read(write(tmp_path, FILES)).names == ["a", "b"]


def test_a_cache_inside_the_archive_is_not_read(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "scratch"))
    read(write(tmp_path, FILES))
    calls = count_calls(monkeypatch, tmp_path)
    found = read(tmp_path)
    assert [each.fate for each in found.omissions if "/scratch/" in each.path] == ["pruned"]
    assert not [path for path in opened(calls) if not path.startswith("scratch/")]


def test_old_entries_are_swept(tmp_path, cache_home):
    read(write(tmp_path, FILES))
    for path in cache_home.rglob("*"):
        os.utime(path, (0, 0))
    read(tmp_path / "b")
    assert len(cached(cache_home)) == 1


def test_secrets_never_reach_the_cache(tmp_path, cache_home):
    settings = f'{{"model_type": "gpt2", "architectures": ["A"], "api_key": "hunter2hunter2", "note": "{TOKEN}"}}'
    crash = f"Traceback (most recent call last):\nValueError: bad {TOKEN}\n--password hunter2hunter2\n"
    write(tmp_path, {"a/config.json": settings, "a/trainer_state.json": state()})
    write(tmp_path, {"b/train.log": megatron_lines(1, 20_000) + crash, f"c/{TOKEN}/trainer_state.json": state(seed=1)})
    write(tmp_path, {"d.tar": tar_of({f"{TOKEN}/trainer_state.json": state(seed=2)})})
    found = read(tmp_path, open_archives=True)
    assert len(found.trainings) == 4
    held = b"".join(path.read_bytes() for path in cached(cache_home))
    assert b"gpt2" in held
    assert b"ValueError" in held
    assert TOKEN.encode() not in held
    assert b"hunter2" not in held


def test_checkpoints_share_the_history_that_they_repeat(tmp_path, cache_home):
    read(write(tmp_path, {f"run/checkpoint-{n}/trainer_state.json": state(n) for n in range(2000, 2020)}))
    once = 2020 * 3 * 8
    assert sum(path.stat().st_size for path in cached(cache_home)) < 2 * once


class TestBookmarks:
    LINES = 20_000

    @pytest.fixture
    def log(self, tmp_path):
        read(write(tmp_path, {"train.log": megatron_lines(1, self.LINES)}))
        return tmp_path / "train.log"

    def test_a_grown_log_is_parsed_from_where_it_stopped(self, log, cache_home, monkeypatch):
        parse, bookmarks = parsers.parse, []
        monkeypatch.setattr(parsers, "parse", lambda *given: bookmarks.append(given[3]) or parse(*given))
        for step in (self.LINES + 1, self.LINES + 2):
            with log.open("a") as stream:
                stream.write(megatron_lines(step, step))
            found = read(log.parent)
            assert found.trainings[0].last_step == step
        assert [each is not None for each in bookmarks] == [True, True]
        shutil.rmtree(cache_home)
        assert found.stories == read(log.parent).stories

    def test_a_log_that_was_rewritten_longer_is_parsed_anew(self, log):
        log.write_text(megatron_lines(1, self.LINES + 1).replace("1.000100E+00", "7.000000E+00"))
        assert read(log.parent).trainings[0].series["lm loss"].at(10_000) == 7

    def test_a_log_that_shrank_is_parsed_anew(self, log):
        log.write_text(megatron_lines(1, 10))
        assert read(log.parent).trainings[0].last_step == 10
