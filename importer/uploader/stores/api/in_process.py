"""MLflow's API answered by MLflow's own store code, for databases and schemas that bulk SQL was not tested on."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from typing import Any

from importer.errors import StoreError, UsageError
from importer.redaction import redact
from importer.uploader.stores.api.calls import Json, Recovery, RefusedError
from importer.uploader.stores.messages import not_a_tracking_uri, one_line
from importer.uploader.stores.mlflow_package import mlflow_module

_REFUSALS = ("BAD_REQUEST", "INVALID_PARAMETER_VALUE", "RESOURCE_ALREADY_EXISTS", "RESOURCE_DOES_NOT_EXIST")


class InProcess:
    connections = 1

    def __init__(self, uri: str, read_only: bool) -> None:
        self.name = redact(uri)
        self._entities = mlflow_module("entities")
        self._to_json = mlflow_module("utils.proto_json_utils").message_to_json
        try:
            _require_own_revision(uri, may_be_empty=not read_only)
            self._client = mlflow_module("tracking").MlflowClient(uri)
        except ModuleNotFoundError as error:
            raise UsageError(f"{self.name} needs the driver {error.name}: install it, or name another") from error
        except Exception as error:  # MLflow's, SQLAlchemy's, or a driver's.
            if "unsupported URI" in str(error):  # Only MLflow knows which schemes its plugins add.
                raise not_a_tracking_uri(uri) from error
            remedy = "check the URI, or give the URL of the MLflow server that uses this store"
            raise StoreError(f"MLflow cannot open {self.name} ({one_line(error)}): {remedy}") from error

    def call(self, endpoint: str, request: Mapping[str, Any] | bytes, recover: Recovery | None = None) -> Json:
        handler: Callable[..., Json | None] = getattr(self, "_" + endpoint.replace("/", "_").replace("-", "_"))
        try:
            return handler(**(json.loads(request) if isinstance(request, bytes) else request)) or {}
        except mlflow_module("exceptions").MlflowException as error:
            if error.error_code in _REFUSALS:
                raise RefusedError(error.error_code, one_line(error.message)) from error
            raise StoreError(f"Cannot use {self.name} ({one_line(error.message)}): check the database") from error

    def close(self) -> None:
        """MLflow keeps its connections for the life of the process."""

    def _experiments_get_by_name(self, experiment_name: str) -> Json:
        found = self._client.get_experiment_by_name(experiment_name)
        if found is None:
            raise RefusedError("RESOURCE_DOES_NOT_EXIST", experiment_name)
        return {"experiment": self._json(found)}

    def _experiments_create(self, name: str) -> None:
        self._client.create_experiment(name)

    def _experiments_search(self, **paging: Any) -> Json:
        return self._page("experiments", self._client.search_experiments(**paging))

    def _runs_search(self, experiment_ids: list[str], filter: str, run_view_type: str, **paging: Any) -> Json:
        view = getattr(self._entities.ViewType, run_view_type)
        return self._page("runs", self._client.search_runs(experiment_ids, filter, view, **paging))

    def _metrics_get_history(self, run_id: str, metric_key: str, max_results: int) -> Json:
        return {"metrics": [dict(point) for point in self._client.get_metric_history(run_id, metric_key)]}

    def _runs_create(self, experiment_id: str, run_name: str, user_id: str, start_time: int, tags: list[Json]) -> Json:
        by_key = {tag["key"]: tag["value"] for tag in tags}  # MLflow takes the user from these.
        return {"run": self._json(self._client.create_run(experiment_id, start_time, by_key, run_name))}

    def _runs_log_batch(self, run_id: str, **fields: list[Json]) -> None:
        self._client.log_batch(
            run_id,
            [self._entities.Metric(**{**point, "value": float(point["value"])}) for point in fields.get("metrics", ())],
            [self._entities.Param(**param) for param in fields.get("params", ())],
            [self._entities.RunTag(**tag) for tag in fields.get("tags", ())],
            synchronous=True,
        )

    def _runs_update(self, run_id: str, status: str, end_time: int | None = None) -> None:
        if end_time is None:
            self._client.update_run(run_id, status)
        else:  # The client's `set_terminated` would print links, and would read an end time of 0 as now.
            code = self._entities.RunStatus.from_string(status)
            self._client._tracking_client.store.update_run_info(run_id, code, end_time, None)

    def _runs_delete_tag(self, run_id: str, key: str) -> None:
        self._client.delete_tag(run_id, key)

    def _runs_delete(self, run_id: str) -> None:
        self._client.delete_run(run_id)

    def _page(self, field: str, page: Any) -> Json:
        return {field: [self._json(entity) for entity in page], "next_page_token": page.token}

    def _json(self, entity: Any) -> Json:
        reply: Json = json.loads(self._to_json(entity.to_proto()))
        return reply


def _require_own_revision(uri: str, may_be_empty: bool) -> None:
    """MLflow would migrate an older database on opening it, and so lock out the server that it belongs to."""
    if uri.partition(":")[0].partition("+")[0] not in mlflow_module("store.db.db_types").DATABASE_ENGINES:
        return
    schemas = mlflow_module("store.db.utils")
    engine = schemas.create_sqlalchemy_engine(uri)
    try:
        revision = schemas._get_schema_version(engine)
    finally:
        engine.dispose()
    if revision is None and not may_be_empty:
        raise ValueError("it holds no MLflow store yet")
    if revision not in (None, schemas._get_latest_schema_revision()):
        raise ValueError(f"its schema, {revision}, is that of another version")
