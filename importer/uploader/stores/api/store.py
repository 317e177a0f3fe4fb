"""The store for anything that speaks MLflow's API."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from importer.errors import RunError, StoreError
from importer.model import Metrics
from importer.uploader.stores.api import batches, search
from importer.uploader.stores.api.calls import Api, Json, RefusedError
from importer.uploader.stores.artifacts import Artifacts
from importer.uploader.stores.base import Experiment, NewRun, RunUpdate, StoredRun
from importer.uploader.stores.parallel import map_in_threads
from importer.uploader.stores.points import Throttle


class ApiStore:
    def __init__(self, api: Api, artifacts: Artifacts, throttle: Throttle) -> None:
        self.artifacts = artifacts
        self._api = api
        self._throttle = throttle
        self._connections = api.connections

    def experiment(self, name: str) -> Experiment | None:
        with self._essential():
            return search.find_experiment(self._api, name)

    def experiments(self) -> list[Experiment]:
        with self._essential():
            return search.active_experiments(self._api)

    def experiment_tags(self, experiment_id: str) -> set[str]:
        with self._essential():
            found = self._api.call("experiments/get", {"experiment_id": experiment_id})["experiment"]
        return {tag["key"] for tag in found.get("tags", ())}

    def create_experiment(self, name: str) -> Experiment:
        with self._essential(), _unless("RESOURCE_ALREADY_EXISTS"):
            self._api.call("experiments/create", {"name": name})
        if experiment := self.experiment(name):
            return experiment
        raise StoreError(f"{self._api.name} hides the experiment {name} from us: give another --experiment")

    def runs(self, experiment: Experiment, tag: str) -> Iterator[StoredRun]:
        with self._essential():
            yield from map(search.stored_run, search.find_runs(self._api, [experiment.id], f"tags.`{tag}` LIKE '%'"))

    def foreign_runs(self, param: str, without_tag: str) -> Iterator[tuple[StoredRun, str]]:
        with self._essential():
            for run in search.find_foreign_runs(self._api, param, without_tag):
                yield search.stored_run(run), search.pairs_of(run, "params")[param]

    def params(self, runs: Sequence[StoredRun]) -> list[dict[str, str]]:
        with self._essential():
            return search.run_data(self._api, runs, "params")

    def histories(self, runs: Sequence[StoredRun]) -> list[Metrics]:
        with self._essential():
            keys = search.run_data(self._api, runs, "metrics")
            wanted = [(run.id, key) for run, of_run in zip(runs, keys, strict=True) for key in of_run]
            series = iter(map_in_threads(lambda which: search.history(self._api, *which), wanted, self._connections))
        return [{key: next(series) for key in of_run} for of_run in keys]

    def create(self, experiment: Experiment, runs: Sequence[NewRun]) -> list[StoredRun | RunError]:
        return map_in_threads(partial(self._create, experiment), runs, self._connections)

    def update(self, updates: Sequence[RunUpdate]) -> list[RunError | None]:
        """Three stages, each spread over all connections, so that one long run is as fast as many short ones."""
        size = self._throttle.portion(batches.POINTS_PER_BATCH)
        points = [batches.PointBatches(update.run.id, update.series, size) for update in updates]
        errors: list[RunError | None] = [None] * len(updates)

        def attempt(task: tuple[int, Callable[[], None]]) -> None:
            index, work = task
            try:
                if errors[index] is None:
                    work()
            except RunError as error:
                errors[index] = error

        everyone = range(len(updates))
        # Taking turns keeps the connections on different runs, whose rows the server locks separately.
        turns = sorted(
            (turn, index) for index in everyone for turn in range(points[index].leading, points[index].count)
        )
        for stage in (
            ((index, partial(self._open, updates[index], points[index])) for index in everyone),
            ((index, partial(self._send_points, updates[index], points[index], turn)) for turn, index in turns),
            ((index, partial(self._finish, updates[index])) for index in everyone),
        ):
            map_in_threads(attempt, stage, self._connections)
        return errors

    def delete(self, runs: Sequence[StoredRun]) -> None:
        with self._essential():
            map_in_threads(lambda run: self._api.call("runs/delete", {"run_id": run.id}), runs, self._connections)

    def close(self) -> None:
        self._throttle.close()
        self._api.close()

    def _create(self, experiment: Experiment, run: NewRun) -> StoredRun | RunError:
        def created_already() -> Json | None:
            value = run.tags[run.marker]
            quoted = f'"{value}"' if "'" in value else f"'{value}'"
            found = search.find_runs(self._api, [experiment.id], f"tags.`{run.marker}` = {quoted}", "ACTIVE_ONLY")
            return next(({"run": one} for one in found), None)

        request = {
            "experiment_id": experiment.id,
            "run_name": run.name,
            "user_id": run.tags.get("mlflow.user", ""),
            "start_time": run.started,
            "tags": batches.pairs({**run.tags, "mlflow.runName": run.name}),
        }
        try:
            return search.stored_run(self._api.call("runs/create", request, created_already)["run"])
        except RunError as error:
            return error

    def _open(self, update: RunUpdate, points: batches.PointBatches) -> None:
        self._send(batches.opening_requests(update))
        for number in range(points.leading):
            self._send_points(update, points, number)

    def _send_points(self, update: RunUpdate, points: batches.PointBatches, number: int) -> None:
        batch = points.build(number)

        def stored_already() -> Json | None:
            """MLflow 2 refuses a NaN that it holds. A batch's points are stored all or none, so one tells."""
            if batch.nan_at is None:
                return None
            key, step = batch.nan_at
            return None if search.history(self._api, update.run.id, key).at(step) is None else {}

        self._throttle.wait(batch.size)
        self._api.call("runs/log-batch", batch.body, stored_already)

    def _finish(self, update: RunUpdate) -> None:
        self.artifacts.upload(update)
        self._send(batches.closing_requests(update))

    def _send(self, requests: Iterable[tuple[str, Json]]) -> None:
        for endpoint, request in requests:
            with _unless("RESOURCE_DOES_NOT_EXIST" if endpoint == "runs/delete-tag" else None):
                self._api.call(endpoint, request)

    @contextmanager
    def _essential(self) -> Iterator[None]:
        """For calls that are about no single run: when one is refused, there is no going on."""
        try:
            yield
        except RefusedError as error:
            raise StoreError(f"Cannot use {self._api.name}. {error}") from error


@contextmanager
def _unless(code: str | None) -> Iterator[None]:
    """Ignore the refusal which says that the work is already done."""
    try:
        yield
    except RefusedError as error:
        if error.code != code:
            raise
