"""Against a real S3 server on loopback, with made-up credentials."""

import os
import re
import sys
from datetime import timedelta
from pathlib import Path

import pytest
import s3fs

import importer
from importer import archive
from importer.errors import UsageError
from tests.support import servers
from tests.support.archives import read, state, zip_of

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("s3"), servers.free_port()
    url = f"http://127.0.0.1:{port}"
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
            patch.delenv(name)
        settings = {
            "AWS_ENDPOINT_URL": url,
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "no_proxy": "127.0.0.1",
        }
        for name, value in settings.items():
            patch.setenv(name, value)
        command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", str(port)]
        with servers.serving(command, f"{url}/moto-api/data.json", folder, {}):
            system = s3fs.S3FileSystem(skip_instance_cache=True)
            system.mkdir("bucket")
            [log] = folder.glob("*.log")
            system.requests = lambda: re.findall(r"((?:GET|HEAD|PUT|POST|DELETE) /\S*) HTTP", log.read_text())
            yield system
        s3fs.S3FileSystem.clear_instance_cache()


def test_a_bucket_gives_the_trainings_of_the_folder(s3):
    s3.put(str(EXAMPLES / "gpt2-resumed"), "bucket/same/gpt2-resumed", recursive=True)
    found = read("s3://bucket/same/")
    assert found.trainings[0].path.startswith("s3://bucket/same/gpt2-resumed")
    assert found.stories == read(EXAMPLES / "gpt2-resumed").stories


def test_weights_are_never_fetched_and_an_idle_sync_only_lists(s3, sqlite_uri):
    s3.pipe({"bucket/runs/a/trainer_state.json": state().encode(), "bucket/runs/a/model.safetensors": b"x"})

    def sync():
        before = len(s3.requests())
        report = importer.sync("s3://bucket/runs", tracking_uri=sqlite_uri, stale_after=timedelta(0))
        return report.totals.points, [each for each in s3.requests()[before:] if not each.startswith("GET /bucket?")]

    points, requests = sync()
    assert points == 10
    assert {each.split()[1] for each in requests} == {"/bucket/runs/a/trainer_state.json"}
    assert sync() == (0, [])
    s3.pipe("bucket/runs/a/trainer_state.json", state(steps=6).encode())
    assert sync()[0] == 2


def test_a_named_zip_is_read_in_place(s3):
    s3.pipe("bucket/packed.zip", zip_of({"run/trainer_state.json": state()}))
    assert read("s3://bucket/packed.zip").names == ["run"]
    with archive.open_file("s3://bucket/packed.zip/run/trainer_state.json") as stream:
        assert stream.read().decode() == state()
    assert archive.exists("s3://bucket/packed.zip/run")
    assert not archive.exists("s3://bucket/gone/run")


@pytest.mark.parametrize("url", ["s3://bucket/nowhere", "s3://no-bucket/runs"])
def test_a_missing_prefix_is_a_wrong_call(s3, url):
    with pytest.raises(UsageError, match=f"{url} does not exist"):
        read(url)


def test_credentials_in_a_path_are_refused_unprinted(s3):
    with pytest.raises(UsageError, match="holds credentials") as refusal:
        read("s3://me:hunter2@bucket/runs")
    assert "hunter2" not in str(refusal.value)


def test_without_the_extra_the_error_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "fsspec", None)
    with pytest.raises(UsageError, match=r"mlflow-backfill\[s3\]"):
        read("s3://bucket/runs")
