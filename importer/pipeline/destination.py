"""Where a verb writes: the store and the experiment, from the call, the config or the environment."""

import os
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from importer.config import Config
from importer.errors import UsageError
from importer.redaction import redact
from importer.uploader.mapping import spelling
from importer.uploader.stores import Store, open_store

DEFAULT_URI = "sqlite:///mlflow.db"
DEFAULT_EXPERIMENT = "backfill"
_LONGEST_EXPERIMENT = 256  # What PostgreSQL holds.
_SQLITE = "sqlite:///"


@dataclass(frozen=True)
class Destination:
    uri: str
    experiment: str
    routed: bool  # The config's rules may send trainings to other experiments.
    backend_store_uri: str | None = None
    max_rate: float | None = None

    @classmethod
    def of(
        cls,
        tracking_uri: str | None,
        experiment: str | None,
        config: Config,
        backend_store_uri: str | None = None,
        max_rate: float | None = None,
        default_uri: str | None = DEFAULT_URI,
    ) -> "Destination":
        uri = tracking_uri or os.environ.get("MLFLOW_TRACKING_URI") or default_uri
        if not uri:
            raise UsageError("sync has no default store; pass --tracking-uri, or set MLFLOW_TRACKING_URI")
        if max_rate is not None and not max_rate > 0:
            raise UsageError(f"--max-rate is {max_rate}; give a number of points per second above 0")
        if uri.startswith(_SQLITE) and not uri.startswith((f"{_SQLITE}:memory:", f"{_SQLITE}file:")):
            uri = _SQLITE + os.path.abspath(uri.removeprefix(_SQLITE))
        name = experiment or config.experiment or os.environ.get("MLFLOW_EXPERIMENT_NAME") or DEFAULT_EXPERIMENT
        if len(name) > _LONGEST_EXPERIMENT:
            raise UsageError(f"the experiment's name is over {_LONGEST_EXPERIMENT} characters; give a shorter one")
        return cls(uri, name, not experiment, backend_store_uri, max_rate)

    @property
    def shown(self) -> str:
        return redact(self.uri)

    @property
    def folder(self) -> Path:
        """Where this host keeps its locks and its memory of the experiment."""
        name = spelling.digest(f"{self.shown.rstrip('/')}\0{self.experiment}")
        return platformdirs.user_cache_path("mlflow-backfill") / "experiments" / name

    def open(self, read_only: bool) -> AbstractContextManager[Store]:
        return closing(
            open_store(self.uri, backend_store_uri=self.backend_store_uri, max_rate=self.max_rate, read_only=read_only)
        )
