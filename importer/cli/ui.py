"""MLflow's UI for a local store, served on loopback until Ctrl-C."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from typing import IO

from importer.cli import views
from importer.cli.terminal import err
from importer.errors import BackfillError, UsageError

_HOST = "127.0.0.1"
_USUAL_PORT = 5000
_SETTINGS = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_DISABLE_TELEMETRY": "true"}


def serve(store_uri: str, port: int | None, experiments: Mapping[str, str]) -> None:
    port = _choose_port(port)
    command = [sys.executable, "-m", "mlflow", "server", "--host", _HOST, "--port", str(port), "--workers", "1"]
    # The URI may hold a password, which anyone could read in a command line.
    environment = _SETTINGS | dict(os.environ) | {"MLFLOW_BACKEND_STORE_URI": store_uri}
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    err.line(("Starting MLflow's UI...", "dim"))
    with (
        tempfile.TemporaryFile("w+", errors="replace") as log,
        subprocess.Popen(command, env=environment, stdout=log, stderr=log, start_new_session=True) as server,
    ):
        try:
            while server.poll() is None and not _answers(port):
                time.sleep(0.2)
            if server.poll() is None:
                err.lines(views.experiment_links(f"http://{_HOST}:{port}", experiments))
                err.line(("Press Ctrl-C to stop the UI. The runs stay in the store.", "dim"))
            server.wait()
        except KeyboardInterrupt:
            return
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGTERM)  # Its worker too.
        raise BackfillError(f"The runs are imported, but MLflow's UI stopped: {_last_line(log)}")


def _choose_port(wanted: int | None) -> int:
    for port in [wanted] if wanted else [_USUAL_PORT, 0]:
        with suppress(OSError), socket.create_server((_HOST, port)) as listener:
            return int(listener.getsockname()[1])
    raise UsageError(f"The runs are imported, but port {wanted} is not free for the UI. Give --port another.")


def _answers(port: int) -> bool:
    connection = HTTPConnection(_HOST, port, timeout=2)
    try:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    except (OSError, HTTPException):
        return False
    finally:
        connection.close()


def _last_line(log: IO[str]) -> str:
    log.seek(0)
    return log.read().strip().rpartition("\n")[2] or "it gave no reason"
