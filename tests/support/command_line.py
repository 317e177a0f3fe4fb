"""The command line as users meet it: in this process for speed, or as a program where streams and signals matter."""

import json
import os
import pty
import re
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

from click.testing import CliRunner

from importer.cli import main
from tests.support.servers import free_port

EXAMPLES = Path(__file__).parents[2] / "examples"
PROGRAM = str(Path(sys.executable).with_name("mlflow-backfill"))


def run(*arguments, **environment):
    """The result has `exit_code`, `stdout` and `stderr`."""
    return CliRunner().invoke(main, [*map(str, arguments)], env=environment, catch_exceptions=False)


@contextmanager
def importing_with_ui(folder, *flags):
    """`import examples --ui` in a folder, until the block ends with Ctrl-C. Yields the link that it prints."""
    command = [PROGRAM, "import", "examples", "--ui", "--port", str(free_port()), *flags]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as program:
        try:
            said = ""
            while "Ctrl-C" not in said and (line := program.stderr.readline()):
                said += line
            link = re.search(r"^Open (\S+)", said, re.MULTILINE)
            assert link, said
            yield link[1]
        finally:
            program.send_signal(signal.SIGINT)
    assert program.returncode == 0


def on_terminal(*arguments, **environment):
    """All that the program writes to a terminal."""
    screen, terminal = pty.openpty()
    inherited = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    settings = inherited | {"TERM": "xterm", "COLUMNS": "120"} | environment
    shown = b""
    with subprocess.Popen([PROGRAM, *arguments], stdout=terminal, stderr=terminal, env=settings):
        os.close(terminal)
        with suppress(OSError):  # How Linux tells that the other end has closed.
            while chunk := os.read(screen, 65536):
                shown += chunk
    os.close(screen)
    return shown.decode()


def write_state(folder, steps=30, planned=30, first_loss=3.0):
    """A Trainer's output folder, whose best checkpoint is at step 20."""
    history = [{"step": step, "epoch": step / 10, "loss": first_loss - step / 100} for step in range(10, steps + 1, 10)]
    history.insert(2, {"step": 20, "epoch": 2.0, "eval_loss": 1.5})
    state = {
        "global_step": steps,
        "max_steps": planned,
        "best_metric": 1.5,
        "best_model_checkpoint": f"{folder.name}/checkpoint-20",
        "log_history": history,
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "trainer_state.json").write_text(json.dumps(state, indent=2))
    return folder
