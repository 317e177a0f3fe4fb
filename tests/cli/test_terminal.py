"""The program among terminals, pipes, shells and signals."""

import os
import re
import signal
import subprocess
import sys
import time

import pytest

from importer.version import VERSION
from tests.support.command_line import EXAMPLES, PROGRAM, on_terminal, run, write_state

COLOUR = re.compile(r"\x1b\[[\d;]*m")

pytestmark = pytest.mark.usefixtures("archive", "store")


def test_version():
    assert run("--version").stdout == f"mlflow-backfill {VERSION}\n"


@pytest.mark.parametrize("arguments", [["--help"], ["import", "--help"]])
def test_help_imports_nothing_heavy(arguments):
    done = subprocess.run([sys.executable, "-X", "importtime", PROGRAM, *arguments], capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"mlflow", "pandas", "numpy", "sqlalchemy"}


@pytest.mark.parametrize(
    ("words", "offer"), [("ins", "plain,inspect"), ("sync --sta", "plain,--stale-after"), ("import ru", "file,ru")]
)
def test_the_shell_completes_commands_flags_and_paths(words, offer):
    asked = {"COMP_WORDS": f"mlflow-backfill {words}", "COMP_CWORD": str(len(words.split()))}
    assert run(_MLFLOW_BACKFILL_COMPLETE="bash_complete", **asked).stdout.split() == [offer]


def test_a_terminal_gets_a_progress_bar_and_colours():
    shown = on_terminal("import", "runs")
    assert "━" in shown
    assert "\x1b[32mfinished" in shown


def test_no_color_turns_them_off():
    shown = on_terminal("import", "runs", NO_COLOR="1")
    assert "finished" in shown
    assert not COLOUR.search(shown)


def test_a_narrow_terminal_gets_one_line_a_training_and_whole_words(archive):
    write_state(archive / f"sweep-{'x' * 60}-lr3e4", first_loss=5.0)
    table = on_terminal("import", "runs", COLUMNS="80", NO_COLOR="1")
    [row] = re.findall(r"sweep-x+…x+-lr3e4 .* eval_loss 1\.5", table)
    assert len(row) <= 80
    story = on_terminal("inspect", str(EXAMPLES / "megatron-nccl-timeout"), COLUMNS="80", NO_COLOR="1")
    assert "operation timeout:\r\n                WorkNCCL" in story


def test_sync_tells_a_person_what_it_did():
    assert "2 trainings: 2 created." in on_terminal("sync", "runs")
    assert "Nothing has changed." in on_terminal("sync", "runs")


@pytest.mark.parametrize("command", ["import", "inspect"])
def test_text_from_files_is_neither_markup_nor_an_escape_code(command, archive):
    write_state(archive / "[red]a:smile:\x1b[2J\x07", first_loss=5.0)
    output = run(command, "runs").output
    assert "[red]a:smile:" in output
    assert not {"\x1b", "\x07"} & set(output)


def test_a_name_that_the_terminal_cannot_encode_is_escaped(archive):
    write_state(archive / "実験", first_loss=5.0)
    done = subprocess.run(
        [PROGRAM, "inspect", "runs"], capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert (done.returncode, rb"\u5b9f\u9a13" in done.stdout) == (0, True)


def test_a_closed_pipe_ends_with_one_line_and_the_work_done():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([PROGRAM, "import", "runs"], stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert done.returncode == 141
    assert done.stderr == "Error: The pipe closed before all was printed. The work itself is done.\n"
    assert run("verify", "runs").exit_code == 0


def test_output_to_a_full_disk_ends_with_one_line():
    with open("/dev/full", "w") as full:
        done = subprocess.run([PROGRAM, "inspect", "runs"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("Error: Cannot print the result: No space left on device.")
    assert done.stderr.count("\n") == 1


def test_ctrl_c_ends_with_one_line_and_the_next_run_completes_the_work(server_uri, experiment):
    where = ["--tracking-uri", server_uri, "--experiment", experiment]
    slow = [PROGRAM, "import", "runs", "--max-rate", "0.1", *where]
    with subprocess.Popen(slow, stderr=subprocess.PIPE, text=True, start_new_session=True) as importer:
        while importer.poll() is None and "holds no import" in run("undo", *where).stdout:
            time.sleep(0.05)
        os.killpg(importer.pid, signal.SIGINT)
        _, said = importer.communicate(timeout=30)
    assert importer.returncode == 130
    assert said.strip() == "Error: Interrupted. Run the same command again to complete the work."
    assert run("import", "runs", *where).exit_code == 0
    assert run("verify", "runs", *where).stdout == "2 trainings: 2 equal to MLflow.\n"


def test_ctrl_c_while_the_program_loads_ends_the_same_way(tmp_path):
    (tmp_path / "numpy.py").write_text("raise KeyboardInterrupt\n")
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run([PROGRAM, "import", "runs"], capture_output=True, text=True, env=environment)
    assert done.returncode == 130
    assert done.stderr.strip() == "Error: Interrupted. Run the same command again to complete the work."
