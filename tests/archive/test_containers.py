import bz2
import gzip
import lzma
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from importer import archive
from importer.archive import containers, streams
from importer.archive.streams import zstd
from tests.support.archives import megatron_lines, read, state, tar_of, write, zip_of

EXAMPLES = Path(__file__).parents[2] / "examples"
RUN = {"run/trainer_state.json": state()}


@pytest.mark.parametrize("kind", ["tar", "gztar", "zip"])
def test_a_packed_archive_gives_the_trainings_of_the_unpacked_one(tmp_path, kind):
    packed = read(shutil.make_archive(tmp_path / "packed", kind, EXAMPLES))
    assert len(packed.trainings) >= 5
    assert packed.stories == read(EXAMPLES).stories


@pytest.mark.parametrize(("extension", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma), ("zst", zstd)])
def test_a_compressed_file_is_always_read_and_a_compressed_tar_when_named(tmp_path, extension, module):
    write(tmp_path, {f"a/trainer_state.json.{extension}": module.compress(state(seed=1).encode())})
    write(tmp_path, {f"b.tar.{extension}": module.compress(tar_of(RUN))})
    assert read(tmp_path).names == ["a"]
    assert read(tmp_path / f"b.tar.{extension}").names == ["run"]


def test_an_archive_that_is_not_named_is_listed_and_opened_only_on_request(tmp_path):
    write(tmp_path, {"shard.zip": zip_of(RUN)})
    [skipped] = read(tmp_path).omissions
    assert (skipped.fate, "--open-archives" in skipped.reason) == ("skipped", True)
    assert read(tmp_path, open_archives=True).names == ["run"]


def test_pruning_and_excludes_apply_inside(tmp_path):
    members = {f"{name}/trainer_state.json": state(seed=n) for n, name in enumerate(["run", "old", ".git", "env"])}
    write(tmp_path, {"a.tar": tar_of(members | {"env/pyvenv.cfg": ""})})
    assert read(tmp_path / "a.tar", exclude="old").names == ["run"]
    assert read(tmp_path / "a.tar").names == ["old", "run"]


def test_members_stay_inside_their_archive(tmp_path):
    write(tmp_path, {"a.tar": tar_of({"../../run/trainer_state.json": state()})})
    assert [training.path for training in read(tmp_path / "a.tar").trainings] == [f"{tmp_path}/a.tar/run"]


def test_a_hard_link_reads_as_its_file(tmp_path):
    plain = write(tmp_path / "plain", {"a/config.json": '{"model_type": "gpt2", "architectures": ["GPT2"]}'})
    write(plain, {"a/trainer_state.json": state(seed=1), "b/trainer_state.json": state(seed=2)})
    os.link(plain / "a/config.json", plain / "b/config.json")
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        tar.add(plain, ".")
    assert [training.params["model_type"] for training in read(tmp_path / "a.tar").trainings] == ["gpt2", "gpt2"]


def test_a_member_can_be_opened_again_by_its_path(tmp_path):
    write(
        tmp_path, {"a.tar.gz": tar_of({"x.log": "x", "b.zip": zip_of({"c/train.log.gz": gzip.compress(b"hi")})}, "gz")}
    )
    path = f"{tmp_path}/a.tar.gz/b.zip/c/train.log.gz"
    with archive.open_file(path) as stream:
        assert stream.read() == b"hi"
    assert archive.exists(path)
    assert not archive.exists(path.replace("a.tar", "z.tar"))


def test_a_compressed_log_that_is_cut_short_gives_what_it_has(tmp_path):
    packed = gzip.compress(megatron_lines(1, 2000).encode())
    found = read(write(tmp_path, {"train.log.gz": packed[: len(packed) // 2]}))
    [training] = found.trainings
    assert 500 < training.last_step < 1500
    assert "half-written" in " ".join(training.members[0].notes)
    assert not found.failed


@pytest.mark.parametrize("compression", ["", "gz"])
def test_a_tar_that_is_cut_short_fails_and_gives_its_whole_members(tmp_path, compression):
    packed = tar_of(RUN | {"run/model.safetensors": os.urandom(200_000), "later/train.log": "x"}, compression)
    found = read(write(tmp_path, {"a.tar": packed[:100_000]}) / "a.tar")
    assert found.names == ["run"]
    assert "is damaged" in found.failed["a.tar"]


@pytest.mark.parametrize(
    "broken",
    [
        {"a.zip": zip_of(RUN)[:-30]},
        {"a.tar": "not a tar" * 100},
        {"a.log.bz2": b"BZh91AY&SY" + b"\xff" * 99},
        {"a.log.gz": b"\x1f\x8b\x08" + b"\0" * 7 + b"\xff" * 99},
    ],
)
def test_a_damaged_file_fails_alone(tmp_path, broken):
    found = read(write(tmp_path, RUN | broken), open_archives=True)
    assert found.names == ["run"]
    assert "is damaged" in found.failed[next(iter(broken))]


@pytest.mark.parametrize("spoil", [lambda data: data[:1536], lambda data: data[:1536] + b"?" + data[1537:]])
def test_a_tar_never_loses_members_in_silence(tmp_path, spoil):
    write(tmp_path, {"a.tar": spoil(tar_of({"run/trainer_state.json": state().ljust(1024), "later.log": "x"}))})
    found = read(tmp_path / "a.tar")
    assert (found.names, list(found.failed)) == (["run"], ["a.tar"])


def test_a_compressed_tar_whose_checksum_fails_gives_no_value(tmp_path):
    packed = gzip.compress(tar_of(RUN), compresslevel=0).replace(b"0.25", b"0.75")
    found = read(write(tmp_path, {"a.tar.gz": packed}) / "a.tar.gz")
    assert (found.names, list(found.failed)) == ([], ["a.tar.gz"])


@pytest.mark.parametrize(("depth", "names"), [(4, ["run"]), (5, [])])
def test_nesting_has_a_limit(tmp_path, depth, names):
    members = RUN
    for level in range(depth):
        members = {"a.zip": zip_of(members)} if level % 2 else {"a.tgz": tar_of(members, "gz")}
    found = read(write(tmp_path, members), open_archives=True)
    assert found.names == names
    assert ["the limit" in reason for reason in found.failed.values()] == ([] if names else [True])


def test_members_have_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(containers, "MAX_MEMBERS", 10)
    write(tmp_path, {"a.tar": tar_of({f"{n}.jpg": "" for n in range(11)})})
    assert "over 10 members" in read(tmp_path / "a.tar").failed["a.tar"]


def test_the_limit_on_expansion_spans_all_layers(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "FREE_EXPANSION", 1 << 20)
    inner = tar_of({"model.bin": bytes(600_000)}, "gz")
    write(tmp_path, {"a.zip": zip_of({"1.tgz": inner, "2.tgz": inner})})
    assert "unpacks to over" in read(tmp_path / "a.zip", open_archives=True).failed["a.zip"]


def test_a_file_that_unpacks_without_end_is_refused_within_a_cap_on_memory_and_time(tmp_path):
    header = tarfile.TarInfo("model.bin")
    header.size = 7 << 30
    frames = zstd.compress(header.tobuf()) + zstd.compress(bytes(16 << 20)) * 448
    write(tmp_path, RUN | {"huge.tar.zst": frames})
    program = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (500 << 20, 500 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from tests.support.archives import read
found = read(sys.argv[1], open_archives=True)
print(found.names, found.failed)
"""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-c", program, tmp_path]
    printed = subprocess.check_output(command, cwd=EXAMPLES.parent, env=environment, text=True)
    assert printed.startswith("['run'] {'huge.tar.zst': 'unpacks to over 1,073,741,824 bytes")
