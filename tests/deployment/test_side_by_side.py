"""Importers on separate hosts, each with a folder of its own, fill one experiment."""

import os
import re
import subprocess
import sys
from contextlib import closing

import pytest
import yaml

import importer
from benchmarks import archives
from importer.uploader.stores import open_store
from tests.support.environments import ROOT
from tests.support.servers import on_path

GUIDE = (ROOT / "docs/deployment.md").read_text()


@pytest.fixture
def four_at_once(tmp_path, experiment):
    """Runs a script once for each set of variables, and expects every training to be there once."""
    archive = tmp_path / "archive"
    folders = [archives.trainings(archive / f"team {team}", 5, 40, first=5 * team) for team in range(4)]
    (tmp_path / "folders.txt").write_text("".join(f"{folder}\n" for folder in folders))

    def run(script, uri, variables):
        shared = os.environ | on_path() | {"MLFLOW_TRACKING_URI": uri, "MLFLOW_EXPERIMENT_NAME": experiment}
        command = ["bash", "-c", script.replace("/archive", str(archive))]
        tasks = [subprocess.Popen(command, cwd=tmp_path, env=shared | own) for own in variables]
        assert [task.wait() for task in tasks] == [0] * 4
        with closing(open_store(uri)) as store:
            names = [run.name for run in store.runs(store.experiment(experiment), "backfill.id")]
        assert sorted(names) == sorted(f"run-{seed}" for seed in range(20))
        assert importer.verify(archive, tracking_uri=uri, experiment=experiment).exit_status == 0

    return run


def test_the_documented_slurm_array(four_at_once, tracking_uri):
    script = re.search(r"```sh\n(#!/bin/bash\n#SBATCH.*?)```", GUIDE, re.DOTALL)[1]
    four_at_once(script, tracking_uri, [{"SLURM_ARRAY_TASK_ID": str(task)} for task in (1, 2, 3, 4)])


@pytest.mark.skipif(sys.platform != "linux", reason="The pods' command uses GNU xargs")
def test_the_documented_kubernetes_job(four_at_once, sqlite_uri, cache_home):
    job = yaml.safe_load(re.search(r"```yaml\n(.*?)```", GUIDE, re.DOTALL)[1])["spec"]
    (container,) = job["template"]["spec"]["containers"]
    pods = [
        {"JOB_COMPLETION_INDEX": str(pod), "XDG_CACHE_HOME": f"{cache_home}/{pod}"} for pod in range(job["completions"])
    ]
    four_at_once(container["command"][-1], sqlite_uri, pods)
