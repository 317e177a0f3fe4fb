"""MLflow's own Python package, for what only it knows. It takes seconds to import, so no common path comes here."""

from __future__ import annotations

import logging
import os
from importlib import import_module
from typing import Any


def mlflow_module(name: str) -> Any:
    """A module of `mlflow`, kept from writing into our output and from reporting our use of it."""
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    module = import_module(f"mlflow.{name}")
    for logger in ("mlflow", "alembic"):
        logging.getLogger(logger).setLevel(logging.ERROR)
    return module


def create_schema(uri: str, artifact_root: str) -> None:
    store = mlflow_module("store.tracking.sqlalchemy_store").SqlAlchemyStore(uri, artifact_root)
    store.engine.dispose()
