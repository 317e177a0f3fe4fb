"""MindSpeed's baselines, and those of its sibling projects: an object of number lists with a loss among them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from importer.model import File, Integers, Series, Source, Trace
from importer.parsers import rows, vocabulary

_MEMORY = "memo info"
_MAX_TEST_SETTINGS = 8
_COUNTERS = ("globalstep", "step", "steps", "iteration", "iterations", "epoch", "epochs")


def read(file: File, document: Mapping[str, Any]) -> Source | None:
    lists = {key: values for key, values in document.items() if _holds_numbers(values)}
    if not _is_baseline(document, lists):
        return None
    rows.check_keys(len(lists))
    counters = [key for name in _COUNTERS for key in lists if vocabulary.plain(key) == name]
    steps = rows.step_column(lists.pop(counters[0])) if counters else None
    series = {name: points for key in lists for name, points in _points(key, lists[key], steps).items()}
    if not series:
        return None
    memory = document.get(_MEMORY)
    snapshots = [each for each in memory if isinstance(each, dict)] if isinstance(memory, list) else []
    by_iteration = any(snapshot.get("format") == "fsdp2" for snapshot in snapshots)
    memory_series = _memory_by_iteration(snapshots) if by_iteration else _peak_memory(snapshots, series)
    by_rank = () if by_iteration else tuple(_numbers(snapshot) for snapshot in snapshots if "rank" in snapshot)
    return Source(file, "baseline", (Trace(series | memory_series, rank_memory=by_rank),))


def _holds_numbers(values: object) -> bool:
    """Mostly, since one odd value must not cost its neighbours."""
    if not isinstance(values, list):
        return False
    odd = [value for value in values if type(value) is not float and value is not None and rows.number(value) is None]
    return 2 * len(odd) < max(len(values), 1)


def _is_baseline(document: Mapping[str, Any], lists: Mapping[str, list[Any]]) -> bool:
    # Predictions and data sets have lists of losses too, but beside lists of text, records or sample ids.
    others = [value for key, value in document.items() if key not in lists and key != _MEMORY]
    if any(isinstance(value, list) and value for value in others) or any(map(vocabulary.names_a_sample, lists)):
        return False
    if len(others) > _MAX_TEST_SETTINGS + len(lists):  # A config, with a list here and there.
        return False
    return any(vocabulary.is_loss(key) and not vocabulary.is_setting(key) for key in lists)


def _points(key: str, values: list[Any], steps: Integers | None) -> dict[str, Series]:
    """Entry i is iteration i+1, unless a list as long gives the steps."""
    if steps is None or len(steps) != len(values) or (steps == rows.NO_STEP).any():
        steps = np.arange(1, len(values) + 1)
    return rows.listed(key, values, steps)


def _numbers(snapshot: Mapping[str, Any]) -> dict[str, float]:
    return {key: value for key, value in snapshot.items() if isinstance(value, int | float)}


def _memory_by_iteration(snapshots: list[dict[str, Any]]) -> dict[str, Series]:
    steps = [snapshot.get("iteration", number) for number, snapshot in enumerate(snapshots, 1)]
    return {key: points for key, points in rows.columns(snapshots, steps).items() if "memory" in key}


def _peak_memory(snapshots: list[dict[str, Any]], series: Mapping[str, Series]) -> dict[str, Series]:
    """The rank that uses most decides whether a model fits."""
    last_step = max(int(points.steps[-1]) for points in series.values())
    by_key = rows.cells_of(snapshots).items()
    return {key: Series.of([last_step], [values.max()]) for key, (_, values) in by_key if key != "rank"}
