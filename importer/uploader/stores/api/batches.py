"""An update as requests to MLflow's API, in the three stages that must follow each other."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import ceil

import numpy as np

from importer.model import Metrics
from importer.uploader.stores.api.calls import Json
from importer.uploader.stores.base import RunUpdate
from importer.uploader.stores.points import times_of

POINTS_PER_BATCH = 1000
_PAIRS_PER_BATCH = 100
_BYTES_PER_BATCH = 900_000  # Proxies commonly stop at a megabyte.
_NOT_FINITE = {"nan": '"NaN"', "inf": '"Infinity"', "-inf": '"-Infinity"'}


@dataclass(frozen=True, slots=True)
class PointBatch:
    body: bytes
    size: int
    nan_at: tuple[str, int] | None  # The key and step of a NaN in it.


class PointBatches:
    """One run's points, cut into batches. JSON is built as text, and only when a batch is about to be sent.

    The first batches hold each key's last point. They create the run's `latest_metrics` rows, over which parallel
    batches would otherwise collide, and spare the server from updating those rows again. The other points go step by
    step, the only order in which MLflow 2 accepts a batch twice.
    """

    def __init__(self, run_id: str, series: Metrics, size: int) -> None:
        self._run_id = run_id
        self._keys = list(series)
        self._quoted = [json.dumps(key, ensure_ascii=False) for key in series]
        longest = max((len(key.encode()) for key in self._quoted), default=0)
        self._size = min(size, _BYTES_PER_BATCH // (longest + 110))
        lengths = [len(one) for one in series.values()]
        self.count = ceil(sum(lengths) / self._size)
        self.leading = ceil(len(series) / self._size)
        if series:
            self._key_of = np.repeat(np.arange(len(series)), lengths)
            self._steps = np.concatenate([one.steps for one in series.values()])
            self._values = np.concatenate([one.values for one in series.values()])
            self._times = np.concatenate([times_of(one) for one in series.values()])
            is_last = np.diff(self._key_of, append=-1) != 0
            self._order = np.lexsort((self._steps, ~is_last))

    def build(self, number: int) -> PointBatch:
        chosen = self._order[number * self._size : (number + 1) * self._size]
        keys, steps, times, values = (
            column[chosen] for column in (self._key_of, self._steps, self._times, self._values)
        )
        texts = [_NOT_FINITE.get(text, text) for text in map(repr, values.tolist())]
        points = ",".join(
            f'{{"key":{self._quoted[key]},"value":{value},"timestamp":{time},"step":{step}}}'
            for key, value, time, step in zip(keys.tolist(), texts, times.tolist(), steps.tolist(), strict=True)
        )
        nan_at = next(((self._keys[keys[at]], int(steps[at])) for at in np.flatnonzero(np.isnan(values))), None)
        return PointBatch(f'{{"run_id":"{self._run_id}","metrics":[{points}]}}'.encode(), len(chosen), nan_at)


def opening_requests(update: RunUpdate) -> Iterator[tuple[str, Json]]:
    yield from _pair_batches(update, "tags", update.opening_tags)
    yield from _pair_batches(update, "params", update.params)


def closing_requests(update: RunUpdate) -> Iterator[tuple[str, Json]]:
    for key in update.removed_tags:
        yield "runs/delete-tag", {"run_id": update.run.id, "key": key}
    yield from _pair_batches(update, "tags", update.tags)
    if update.status is not None or update.ended is not None:
        # MLflow reads a missing status as RUNNING in some versions.
        request = {"run_id": update.run.id, "status": update.status or update.run.status}
        yield "runs/update", request if update.ended is None else {**request, "end_time": update.ended}
    yield from _pair_batches(update, "tags", update.closing_tags)


def count_requests(update: RunUpdate) -> int:
    """How many requests a server would get for an update."""
    batches = ceil(sum(map(len, update.series.values())) / POINTS_PER_BATCH)
    return batches + len(update.artifacts) + len([*opening_requests(update), *closing_requests(update)])


def pairs(mapping: Mapping[str, str]) -> list[Json]:
    return [{"key": key, "value": value} for key, value in mapping.items()]


def _pair_batches(update: RunUpdate, field: str, mapping: Mapping[str, str]) -> Iterator[tuple[str, Json]]:
    batches: list[list[Json]] = []
    room = 0
    for pair in pairs(mapping):
        size = 30 + 12 * (len(pair["key"]) + len(pair["value"]))  # At most: JSON escapes a character in up to 12.
        if size > room or len(batches[-1]) == _PAIRS_PER_BATCH:
            batches.append([])
            room = _BYTES_PER_BATCH
        batches[-1].append(pair)
        room -= size
    return (("runs/log-batch", {"run_id": update.run.id, field: batch}) for batch in batches)
