"""Reading through MLflow's API: paging, filters, and its JSON as our values."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from importer.model import Series
from importer.uploader.stores.api.calls import Api, Json, RefusedError
from importer.uploader.stores.base import Experiment, StoredRun
from importer.uploader.stores.parallel import slices
from importer.uploader.stores.points import stored_series

_RUNS_PER_PAGE = 1000
_POINTS_PER_PAGE = 25_000
_IDS_PER_FILTER = 100


def find_experiment(api: Api, name: str) -> Experiment | None:
    try:
        return _experiment(api.call("experiments/get-by-name", {"experiment_name": name})["experiment"])
    except RefusedError as error:
        if error.code == "RESOURCE_DOES_NOT_EXIST":
            return None
        raise


def active_experiments(api: Api) -> list[Experiment]:
    return [_experiment(found) for found in _pages(api, "experiments/search", {"max_results": 1000}, "experiments")]


def find_runs(api: Api, experiment_ids: Sequence[str], condition: str, view: str = "ALL") -> Iterator[Json]:
    seen = set()  # Pages are offsets, so a run that another importer creates meanwhile makes one of them repeat.
    for some in slices(experiment_ids, _IDS_PER_FILTER):
        request = {"experiment_ids": some, "filter": condition, "run_view_type": view, "max_results": _RUNS_PER_PAGE}
        for run in _pages(api, "runs/search", request, "runs"):
            if run["info"]["run_id"] not in seen:
                seen.add(run["info"]["run_id"])
                yield run


def find_foreign_runs(api: Api, param: str, without_tag: str) -> Iterator[Json]:
    ids = [experiment.id for experiment in active_experiments(api)]
    has_param = f"params.`{param}` LIKE '%'"
    try:
        yield from find_runs(api, ids, f"{has_param} AND tags.`{without_tag}` IS NULL", "ACTIVE_ONLY")
    except RefusedError:  # Older servers have no IS NULL.
        runs = find_runs(api, ids, has_param, "ACTIVE_ONLY")
        yield from (run for run in runs if without_tag not in pairs_of(run, "tags"))


def run_data(api: Api, runs: Sequence[StoredRun], field: str) -> list[dict[str, str]]:
    """The params or the latest metrics of each run, a hundred runs to a request."""
    found = {}
    for some in slices(runs, _IDS_PER_FILTER):
        condition = f"attributes.run_id IN ({', '.join(repr(run.id) for run in some)})"
        for run in find_runs(api, sorted({run.experiment_id for run in some}), condition):
            found[run["info"]["run_id"]] = pairs_of(run, field)
    return [found.get(run.id, {}) for run in runs]


def history(api: Api, run_id: str, key: str) -> Series:
    request = {"run_id": run_id, "metric_key": key, "max_results": _POINTS_PER_PAGE}
    points = list(_pages(api, "metrics/get-history", request, "metrics"))
    return stored_series(
        np.array([int(point.get("step", 0)) for point in points], np.int64),
        np.array([float(point.get("value", 0)) for point in points], np.float64),
        np.array([int(point.get("timestamp", 0)) for point in points], np.int64),
    )


def stored_run(run: Json) -> StoredRun:
    info = run["info"]
    return StoredRun(
        id=info["run_id"],
        experiment_id=info["experiment_id"],
        name=info.get("run_name", ""),
        status=info["status"],
        started=int(info.get("start_time", 0)),
        ended=int(info["end_time"]) if "end_time" in info else None,
        deleted=info["lifecycle_stage"] != "active",
        artifact_uri=info.get("artifact_uri", ""),
        tags=pairs_of(run, "tags"),
    )


def pairs_of(run: Json, field: str) -> dict[str, str]:
    return {pair["key"]: pair.get("value", "") for pair in run.get("data", {}).get(field, ())}


def _experiment(found: Json) -> Experiment:
    deleted = found["lifecycle_stage"] != "active"
    return Experiment(found["experiment_id"], found["name"], int(found.get("creation_time", 0)), deleted)


def _pages(api: Api, endpoint: str, request: Json, field: str) -> Iterator[Json]:
    while True:
        page = api.call(endpoint, request)
        yield from page.get(field, ())
        if not page.get("next_page_token"):
            return
        request = {**request, "page_token": page["next_page_token"]}
