"""The yardstick: what users write by hand. Usage: loop.py ARCHIVE URI EXPERIMENT THREADS"""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Metric

archive, uri, experiment, threads = sys.argv[1:]
client = MlflowClient(uri)
experiment_id = client.create_experiment(experiment)


def upload(path):
    state = json.loads(path.read_text())
    run_id = client.create_run(experiment_id, run_name=path.parent.name).info.run_id
    now = int(time.time() * 1000)
    points = [
        Metric(key, value, now, entry["step"])
        for entry in state["log_history"]
        for key, value in entry.items()
        if key != "step"
    ]
    for start in range(0, len(points), 1000):
        client.log_batch(run_id, points[start : start + 1000])
    client.set_terminated(run_id)


with ThreadPoolExecutor(int(threads)) as pool:
    list(pool.map(upload, sorted(Path(archive).glob("**/trainer_state.json"))))
