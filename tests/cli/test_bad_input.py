"""Each problem gets one line that names the thing and the remedy, the right exit status, and no traceback."""

import json
import os
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from importer import pipeline
from importer.uploader.stores.api import server as api
from tests.support.command_line import PROGRAM, run
from tests.support.servers import free_port

pytestmark = pytest.mark.usefixtures("archive", "store")


def assert_one_line(result, status, *parts):
    assert result.exit_code == status
    [line] = result.stderr.splitlines()
    assert [part for part in parts if part not in line] == [], line


@pytest.fixture
def refusing_server():
    class Refusal(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(401)

        do_POST = do_GET

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Refusal) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("arguments", "parts"),
    [
        ("import nowhere", ["nowhere"]),
        ("import", ["no path", "config"]),
        ("imprt runs", ["Did you mean 'import'"]),
        ("import runs --experimnt a", ["--experiment"]),
        ("import runs --timezone Mars/Olympus", ["Mars/Olympus"]),
        ("import runs --config nowhere.toml", ["nowhere.toml"]),
        ("import runs --max-rate 0", ["--max-rate"]),
        ("import runs --ui --dry-run", ["--ui", "--dry-run"]),
        ("import runs --report runs/notes.txt", ["notes.txt", ".html"]),
        ("import runs --report nowhere/all.html", ["nowhere/all.html", "folder"]),
        ("sync runs --stale-after 24", ["--stale-after", "24h"]),
        ("undo no-such-import", ["no-such-import"]),
    ],
)
def test_a_wrong_call(arguments, parts):
    result = run(*arguments.split())
    assert_one_line(result, 2, *parts)
    assert result.stdout == ""


def test_sync_has_no_default_store():
    assert_one_line(run("sync", "runs", MLFLOW_TRACKING_URI=None), 2, "--tracking-uri")


@pytest.mark.parametrize("command", ["import", "inspect"])
def test_an_empty_folder(command):
    os.mkdir("empty")
    assert_one_line(run(command, "empty"), 2, "empty")


def test_broken_json_fails_alone(archive):
    (archive / "done/trainer_state.json").write_text('{"global_step": 3, "log_history": [}]}')
    result = run("import", "runs")
    assert_one_line(result, 1, "runs/done/trainer_state.json", "JSON")
    assert "1 training: 1 created." in result.stdout


def test_an_unreadable_file_fails_alone(archive):
    (archive / "done/trainer_state.json").chmod(0)
    unprivileged = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    done = subprocess.run([*unprivileged, PROGRAM, "import", "runs"], capture_output=True, text=True)
    assert done.returncode == 1
    assert re.fullmatch(r"Failed: runs/done/trainer_state.json: .*Permission denied.*read access.*\n", done.stderr)
    assert "1 training: 1 created." in done.stdout


def test_an_unreachable_server(monkeypatch):
    monkeypatch.setattr(api, "PATIENCE", 0)
    address = f"127.0.0.1:{free_port()}"
    assert_one_line(run("import", "runs", "--tracking-uri", f"http://{address}"), 3, address)


def test_a_refused_login(refusing_server):
    result = run("import", "runs", "--tracking-uri", f"http://ana:hunter22@{refusing_server}")
    assert_one_line(result, 3, refusing_server, "MLFLOW_TRACKING_")
    assert "hunter22" not in result.output


def test_with_json_a_script_gets_the_error_too():
    answer = json.loads(run("import", "nowhere", "--json").stdout)
    assert (answer["exit_status"], "nowhere" in answer["error"]) == (2, True)


def test_a_secret_in_a_mistyped_call_is_not_repeated():
    result = run("undo", "id", "postgresql://ana:hunter22@127.0.0.1/mlflow")
    assert_one_line(result, 2, "extra argument")
    assert "hunter22" not in result.output


def test_a_bug_keeps_its_traceback_but_no_secret(monkeypatch):
    monkeypatch.setattr(pipeline, "inspect", lambda *_, **__: int("password=hunter22"))
    result = run("inspect", "runs")
    assert (result.exit_code, "Traceback" in result.stderr, "hunter22" in result.stderr) == (1, True, False)
