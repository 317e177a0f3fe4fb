"""MLflow's own Python package, for what only it knows. It takes seconds to import, so no common path comes here."""

from __future__ import annotations

import logging
import os
import threading
from importlib import import_module
from typing import Any

from importer.errors import StoreError
from importer.uploader.stores.messages import one_line

_MIGRATING = threading.Lock()  # Alembic keeps the migration under way in a global.


def mlflow_module(name: str) -> Any:
    """A module of `mlflow`, kept from writing into our output and from reporting our use of it."""
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    module = import_module(f"mlflow.{name}")
    for logger in ("mlflow", "alembic"):
        logging.getLogger(logger).setLevel(logging.ERROR)
    return module


def create_schema(uri: str, artifact_root: str) -> None:
    sql_store = mlflow_module("store.tracking.sqlalchemy_store").SqlAlchemyStore
    try:
        with _MIGRATING:
            sql_store(uri, artifact_root).engine.dispose()
    except Exception as error:  # MLflow's, alembic's, SQLAlchemy's or the driver's.
        raise StoreError(
            f"Cannot create MLflow's tables ({one_line(error)}): check your access and disk space"
        ) from error
