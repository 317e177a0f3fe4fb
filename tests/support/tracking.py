"""An experiment as the tests see it: written through the verbs, and read straight from MLflow's tables."""

import os
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass, field

import sqlalchemy

import importer

# These differ between two imports of the same files, or say how the run came to be rather than what it holds.
_OF_THE_IMPORT = ("id", "import", "creation", "fingerprints", "record", "complete", "rounding", "supersedes")


@dataclass
class Run:
    id: str
    name: str
    status: str
    deleted: bool
    user: str
    tags: dict = field(default_factory=dict)
    params: dict = field(default_factory=dict)
    points: list = field(default_factory=list)  # Key, step, value and time.

    def tag(self, name):
        return self.tags.get(f"backfill.{name}")

    @property
    def parent(self):
        return self.tags.get("mlflow.parentRunId")

    def curve(self, key="loss"):
        return {step: value for name, step, value, _ in self.points if name == key}


class Tracking:
    def __init__(self, uri, experiment="backfill", database=None):
        self.uri, self.experiment, self.database = uri, experiment, database or uri

    def import_(self, *paths, **options):
        return importer.import_(paths, **self._where | options)

    def sync(self, *paths, **options):
        return importer.sync(paths, **self._where | options)

    def undo(self, import_id=None, **options):
        return importer.undo(import_id, **self._where | options)

    def differences(self, *paths, **options):
        return [line for run in importer.verify(paths, **self._where | options).runs for line in run.changes]

    def start(self, verb, *arguments, cache=None, first="", program=None):
        """The command, in a process of its own. `first` is code to run before it, and `program` runs in its place."""
        program = program or ["-c", f"{first}\nfrom importer.cli import main; main()"]
        command = [sys.executable, *map(str, [*program, verb, *arguments])]
        command += ["--tracking-uri", self.uri, "--experiment", self.experiment]
        environment = os.environ | ({"XDG_CACHE_HOME": str(cache)} if cache else {})
        return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def everything(self):
        """Every run of the experiment, deleted ones too."""
        engine = sqlalchemy.create_engine(self.database, poolclass=sqlalchemy.NullPool)
        ours = "SELECT run_uuid FROM runs JOIN experiments USING (experiment_id) WHERE experiments.name = :name"
        with engine.connect() as connection:

            def rows(columns, table):
                query = f"SELECT run_uuid, {columns} FROM {table} WHERE run_uuid IN ({ours}) ORDER BY 1, 2, 3"
                return connection.execute(sqlalchemy.text(query), {"name": self.experiment})

            found = rows("name, status, lifecycle_stage, user_id", "runs")
            runs = {id: Run(id, name, status, stage == "deleted", user) for id, name, status, stage, user in found}
            for table in ("tags", "params"):
                for id, key, value in rows("key, value", table):
                    getattr(runs[id], table)[key] = value
            for id, key, step, value, is_nan, time in rows("key, step, value, is_nan, timestamp", "metrics"):
                runs[id].points.append((key, step, "nan" if is_nan else value, time))
        return sorted(runs.values(), key=lambda run: (run.name, run.id))

    def runs(self, role="training"):
        return [run for run in self.everything() if run.tag("role") == role and not run.deleted]

    def run(self):
        [only] = self.runs()
        return only

    def meaning(self):
        """What two imports of the same files agree on: all but superseded runs, times, and digits past a console's."""
        runs = [run for run in self.everything() if not run.deleted and run.tag("role") != "superseded"]
        names = {run.id: run.name for run in runs}
        return [_meaning(run, names) for run in runs]

    @property
    def _where(self):
        return {"tracking_uri": self.uri, "experiment": self.experiment}


def actions(report):
    return [run.action.value for run in report.runs]


def _meaning(run, names):
    tags = {key: value for key, value in run.tags.items() if key.removeprefix("backfill.") not in _OF_THE_IMPORT}
    del tags["mlflow.note.content"]  # It links to runs by id.
    tags.pop("backfill.first_point", None)
    curves = defaultdict(list)
    for key, step, value, _ in run.points:
        curves[key].append((step, value if value == "nan" else float(f"{value:.4g}")))
    tags["mlflow.parentRunId"] = run.parent and names[run.parent]
    return {"name": run.name, "status": run.status, "tags": tags, "params": run.params, "curves": dict(curves)}
