"""docker-compose.yml, without a Docker engine: Compose reads it, and its commands run as plain processes."""

import os
import re
import shutil
import subprocess
import time

import pytest
import requests
import yaml
from mlflow import MlflowClient

from tests.support.environments import ROOT
from tests.support.servers import free_port, on_path, running, serving

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def compose_config(archive, **variables):
    """A developer's own `.env` is left out."""
    (settings := archive / "settings").write_text(f"ARCHIVE={archive}\n")
    for command in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(command[0]) and subprocess.run([*command, "version"], capture_output=True).returncode == 0:
            environment = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ} | variables
            arguments = ["--env-file", settings, "config"]
            return subprocess.run([*command, *arguments], cwd=ROOT, env=environment, capture_output=True, text=True)
    pytest.skip("Docker Compose is not installed")


def test_compose_accepts_the_file(tmp_path):
    done = compose_config(tmp_path, POSTGRES_PASSWORD="p@ss/word")
    assert done.returncode == 0, done.stderr
    assert yaml.safe_load(done.stdout)["services"]["sync"]["environment"]["PGPASSWORD"] == "p@ss/word"


def test_there_is_no_built_in_password(tmp_path):
    done = compose_config(tmp_path)
    assert done.returncode != 0
    assert "choose a password" in done.stderr


def test_images_are_pinned_ports_are_local_and_the_archive_is_read_only():
    images = [SERVICES["postgres"]["image"], *re.findall(r"FROM (\S+)", (ROOT / "Dockerfile").read_text())]
    assert all(re.search(r":\d+\.\d+", image) for image in images)
    assert all("healthcheck" in service for service in SERVICES.values())
    assert [port[:10] for service in SERVICES.values() for port in service.get("ports", ())] == ["127.0.0.1:"]
    assert SERVICES["sync"]["volumes"][0]["read_only"] is True


def test_its_commands_keep_an_archive_imported(postgres, tmp_path):
    port = free_port()
    url, database = f"http://127.0.0.1:{port}", postgres.database().partition("://")[2]
    outside_docker = {
        "0.0.0.0": "127.0.0.1",
        "--port=5000": f"--port={port}",
        "--workers=2": "--workers=1",
        "http://mlflow:5000": url,
        "mlflow@postgres:5432/mlflow": database,
        "$$": "$",
        **{folder: f"{tmp_path}{folder}" for folder in ("/artifacts", "/archive", "/cache")},
    }

    def local(text):
        return re.sub("|".join(map(re.escape, outside_docker)), lambda found: outside_docker[found[0]], text)

    def environment(service):
        defaults = {name: re.sub(r"\$\{\w+:[-?](.*)\}", r"\1", value) for name, value in service["environment"].items()}
        return {name: local(value) for name, value in defaults.items()} | on_path() | {"SYNC_INTERVAL": "0.2"}

    def is_healthy(service):
        check = [local(word) for word in service["healthcheck"]["test"][1:]]
        return subprocess.run(check, env=os.environ | environment(service)).returncode == 0

    server, sync = SERVICES["mlflow"], SERVICES["sync"]
    (tmp_path / "cache").mkdir()
    with (
        serving([*map(local, server["command"])], f"{url}/health", tmp_path, environment(server)),
        running([*map(local, sync["command"])], tmp_path, environment(sync)),
    ):
        assert is_healthy(server)
        for host, status in {"mlflow:5000": 200, "localhost:8080": 200, "other.invalid": 403}.items():
            search = f"{url}/api/2.0/mlflow/experiments/search?max_results=1"
            assert requests.get(search, headers={"Host": host}).status_code == status

        eventually(lambda: not is_healthy(sync))  # The archive is not mounted yet.
        shutil.copytree(ROOT / "examples/gpt2-finished", tmp_path / "incoming/gpt2-finished")
        (tmp_path / "incoming").rename(tmp_path / "archive")
        eventually(lambda: is_healthy(sync))
        client = MlflowClient(url)
        (run,) = client.search_runs([client.get_experiment_by_name("backfill").experiment_id])
        assert run.info.status == "FINISHED"
        assert "checkpoints.json" in [file.path for file in client.list_artifacts(run.info.run_id)]


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)
