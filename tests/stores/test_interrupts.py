"""Ctrl-C ends the command at once, whatever the store is waiting for. Each wait here would last 30 s or more."""

import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from benchmarks import archives
from importer.uploader.stores import open_store
from tests.support.gateway import Reply, gateway


@pytest.fixture
def interrupt(tmp_path, experiment):
    """Starts an import, and presses Ctrl-C once it has come to the wait."""
    archive = archives.trainings(tmp_path / "archive", 1, 40)

    def run(uri, *options, once):
        command = [Path(sys.executable).with_name("mlflow-backfill"), "import", archive, *options]
        command += ["--tracking-uri", uri, "--experiment", experiment]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                while process.poll() is None and not once():
                    time.sleep(0.05)
                time.sleep(0.2)
                process.send_signal(signal.SIGINT)
                assert "Interrupted" in process.communicate(timeout=15)[1]
            finally:
                process.kill()
        assert process.returncode == 130

    return run


def test_while_max_rate_holds_points_back(interrupt, tracking_uri, experiment):
    with closing(open_store(tracking_uri)) as store:
        created = store.create_experiment(experiment)
        interrupt(tracking_uri, "--max-rate", "0.01", once=lambda: list(store.runs(created, "backfill.id")))


def test_while_a_server_asks_us_to_come_back_later(interrupt, server):
    with gateway(server.url) as front:
        front.plan("log-batch", Reply(429, {"Retry-After": "120"}))
        interrupt(front.url, once=lambda: any("log-batch" in request.path for request in front.requests))


def test_while_a_server_is_silent(interrupt, server):
    asked, over = threading.Event(), threading.Event()

    def stall(path):
        if "log-batch" in path:
            asked.set()
            over.wait()
            return Reply(None)
        return None

    with gateway(server.url) as front:
        front.next_reply = stall
        try:
            interrupt(front.url, once=asked.is_set)
        finally:
            over.set()


def test_while_sqlite_is_locked_by_a_reader(interrupt, sqlite_uri):
    path = sqlite_uri.removeprefix("sqlite:///")
    with closing(sqlite3.connect(path)) as other:
        other.executescript("BEGIN; SELECT * FROM runs")
        interrupt(sqlite_uri, once=Path(f"{path}-journal").exists)


def test_while_a_postgres_table_is_locked(interrupt, postgres_uri):
    with psycopg.connect(postgres_uri.replace("+psycopg", "")) as other:
        other.execute("LOCK metrics")
        interrupt(postgres_uri, once=lambda: other.execute("SELECT FROM pg_locks WHERE NOT granted").rowcount)
