"""Real servers on loopback, for the tests and the benchmark."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
import uuid
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

QUIET = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
}
START_PATIENCE = 240


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def on_path(python=sys.executable):
    """The environment in which a Python's installed commands are found first."""
    return {"PATH": f"{Path(python).parent}{os.pathsep}{os.environ['PATH']}"}


def migrate(uri, folder):
    """Have MLflow itself create its schema."""
    code = "import sys, mlflow; mlflow.MlflowClient(sys.argv[1]).search_experiments()"
    subprocess.run(
        [sys.executable, "-c", code, uri], cwd=folder, env=os.environ | QUIET, check=True, capture_output=True
    )


@dataclass(frozen=True)
class MlflowServer:
    url: str
    backend_uri: str
    artifacts: Path


@contextmanager
def mlflow_server(folder, backend_uri, *options, workers=1, environment=None, python=sys.executable):
    """`mlflow server`, which proxies its artifacts to a folder of its own."""
    port = free_port()
    server = MlflowServer(f"http://127.0.0.1:{port}", backend_uri, Path(folder) / "artifacts")
    command = [python, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port), "--workers", str(workers)]
    command += ["--backend-store-uri", backend_uri, "--artifacts-destination", str(server.artifacts), *options]
    with serving(command, f"{server.url}/health", folder, QUIET | on_path(python) | (environment or {})):
        yield server


@contextmanager
def running(command, folder, environment):
    """Run a command and its children for as long as the block lasts. Yields its process and its log."""
    log = Path(folder) / f"process-{uuid.uuid4().hex[:8]}.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            command, cwd=folder, env=os.environ | environment, stdout=output, stderr=output, start_new_session=True
        )
    try:
        yield process, log
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def serving(command, health_url, folder, environment):
    """The same, from when the command's health check passes."""
    with running(command, folder, environment) as (process, log):
        deadline = time.monotonic() + START_PATIENCE
        while not _answers(health_url):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command} did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.1)
        yield


def _answers(url):
    try:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=5).close()
    except OSError:
        return False
    return True


class Postgres:
    """A cluster whose new databases already hold MLflow's schema."""

    def __init__(self, port, folder):
        self.port = port
        self._folder = folder
        self._template = None

    def uri(self, name):
        return f"postgresql+psycopg://postgres@127.0.0.1:{self.port}/{name}"

    def execute(self, sql, database="postgres"):
        import psycopg

        with psycopg.connect(self.uri(database).replace("+psycopg", ""), autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else None

    def empty_database(self, template="template1"):
        name = f"db_{uuid.uuid4().hex}"
        self.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.uri(name)

    def database(self):
        if self._template is None:
            uri = self.empty_database()
            migrate(uri, self._folder)
            self._template = uri.rpartition("/")[2]
        return self.empty_database(self._template)


def postgres_programs():
    """The folder of PostgreSQL's server programs, which Debian keeps off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if found is None:
        raise RuntimeError("PostgreSQL's initdb is not on the PATH: scripts/test installs it")
    return Path(found).resolve().parent


@contextmanager
def postgres_server(*, durable=False):
    programs, port = postgres_programs(), free_port()
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    with tempfile.TemporaryDirectory(prefix="backfill-postgres-") as folder:

        def run(program, *arguments):
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        if user:
            shutil.chown(folder, user)
        run("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
        settings = f"-p {port} -h 127.0.0.1 -k {folder} -c fsync={durable}"
        run("pg_ctl", "start", "--wait", "--log", f"{folder}/log", "-o", settings)
        try:
            yield Postgres(port, folder)
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
