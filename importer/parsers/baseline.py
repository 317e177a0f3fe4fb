"""MindSpeed's baselines, and those of its sibling projects: an object of number lists with a loss among them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from importer.model import File, Series, Source, Trace
from importer.parsers import rows, vocabulary

_MEMORY = "memo info"


def read(file: File, document: Mapping[str, Any]) -> Source | None:
    lists = {key: values for key, values in document.items() if _holds_numbers(values)}
    if not _is_baseline(document, lists):
        return None
    rows.check_keys(len(lists))
    series = {key: points for key, values in lists.items() for points in _by_iteration(key, values).values()}
    if not series:
        return None
    memory = document.get(_MEMORY)
    snapshots = [each for each in memory if isinstance(each, dict)] if isinstance(memory, list) else []
    by_iteration = any(snapshot.get("format") == "fsdp2" for snapshot in snapshots)
    memory_series = _memory_by_iteration(snapshots) if by_iteration else _peak_memory(snapshots, series)
    by_rank = () if by_iteration else tuple(_numbers(snapshot) for snapshot in snapshots if "rank" in snapshot)
    return Source(file, "baseline", (Trace(series | memory_series, rank_memory=by_rank),))


def _holds_numbers(values: object) -> bool:
    return isinstance(values, list) and all(value is None or rows.number(value) is not None for value in values)


def _is_baseline(document: Mapping[str, Any], lists: Mapping[str, list[Any]]) -> bool:
    # Predictions and data sets have lists of losses too, but beside lists of text, records or sample ids.
    others = [value for key, value in document.items() if key not in lists and key != _MEMORY]
    if any(isinstance(value, list) and value for value in others) or any(map(vocabulary.names_a_sample, lists)):
        return False
    return any(values and vocabulary.is_loss(key) for key, values in lists.items())


def _by_iteration(key: str, values: list[Any]) -> dict[str, Series]:
    return rows.columns([{key: value} for value in values], np.arange(1, len(values) + 1))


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
