"""Small runs for tests of the stores."""

import uuid

import numpy as np

from importer.model import Series
from importer.uploader.stores import NewRun


def new_run(name="run", **tags):
    return NewRun(name, 1_600_000_000_000, {"id": uuid.uuid4().hex, **tags}, marker="id")


def create_run(store, experiment, **tags):
    (run,) = store.create(store.create_experiment(experiment), [new_run(**tags)])
    return run


def series(values, first_step=0):
    steps = np.arange(first_step, first_step + len(values))
    return Series.of(steps, values, 1_600_000_000_000 + steps)


def plain(metrics):
    """Points as values that compare equal, NaN included."""
    return {
        key: list(zip(one.steps.tolist(), map(repr, one.values.tolist()), one.times.tolist(), strict=True))
        for key, one in metrics.items()
    }
