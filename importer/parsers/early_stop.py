"""Ultralytics leaves no mark when it stops early, but its results and its `patience` together show it."""

from collections.abc import Mapping

import numpy as np

from importer.model import Metrics
from importer.parsers import rows

# The weights of the fitness that it waits on, in its various releases. A key counts for boxes, masks and poses alike.
_FITNESSES = (
    {"metrics/mAP50-95": 0.9, "metrics/mAP50": 0.1},
    {"metrics/mAP50-95": 1.0},
    {"metrics/mAP_0.5:0.95": 0.9, "metrics/mAP_0.5": 0.1},
    {"metrics/accuracy_top1": 0.5, "metrics/accuracy_top5": 0.5},
)


def ran_out_of_patience(series: Metrics, params: Mapping[str, str]) -> bool:
    """Whether the last epoch is exactly `patience` after the fittest."""
    patience = rows.whole_number(params.get("patience"))
    return bool(patience) and any(patience in _epochs_since_best(series, weights) for weights in _FITNESSES)


def _epochs_since_best(series: Metrics, weights: Mapping[str, float]) -> list[int]:
    terms = [(weights[name], series[key]) for key in series if (name := key.rstrip("BMP")) in weights]
    if not terms or len({len(points) for _, points in terms}) > 1:
        return []
    with np.errstate(all="ignore"):
        fitness = np.sum([weight * points.values for weight, points in terms], axis=0)
    steps = terms[0][1].steps
    return [int(steps[-1] - step) for step in steps[fitness == fitness.max()]]
