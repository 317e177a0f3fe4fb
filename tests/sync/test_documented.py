"""The examples in the manual's pages on cron and on Python work as they are printed."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.trainers import Trainer

ROOT = Path(__file__).parents[2]
PROGRAM = "/opt/backfill/bin/mlflow-backfill"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_crontab_line_syncs_silently_in_crons_bare_environment(remote, tmp_path):
    Trainer(tmp_path / "runs" / "run").launch()
    [line] = blocks("cron.md", "crontab")
    command = line.split(maxsplit=5)[5].strip()
    assert f"ExecStart={command}\n" in blocks("cron.md", "ini")[0]
    ours = {
        PROGRAM: str(Path(sys.executable).with_name("mlflow-backfill")),
        "/data/runs": str(tmp_path / "runs"),
        "http://localhost:5000": remote.uri,
        "--experiment archive": f"--experiment {remote.experiment}",
    }
    for example, actual in ours.items():
        command = command.replace(example, actual)

    done = subprocess.run(
        command, shell=True, env={"HOME": str(tmp_path), "PATH": "/usr/bin:/bin"}, capture_output=True
    )

    assert (done.returncode, done.stdout, done.stderr, remote.run().status) == (0, b"", b"", "FINISHED")


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_accepts_the_units(tmp_path):
    units = [tmp_path / f"mlflow-backfill.{kind}" for kind in ("service", "timer")]
    for unit, text in zip(units, blocks("cron.md", "ini"), strict=True):
        unit.write_text(text.replace(PROGRAM, sys.executable))

    done = subprocess.run(["systemd-analyze", "verify", *units], capture_output=True, text=True)

    assert (done.returncode, "mlflow-backfill" in done.stderr) == (0, False)


def test_the_python_examples_run(sqlite_uri, monkeypatch, capsys):
    monkeypatch.chdir(Path(sqlite_uri.removeprefix("sqlite:///")).parent)
    os.symlink(ROOT / "examples", "examples")

    for example in blocks("python-api.md", "python"):
        exec(example, {})

    assert "gpt2-resumed created" in capsys.readouterr().out
