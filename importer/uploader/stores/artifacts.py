"""Puts a run's files where its artifact URI says."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from importer.errors import StoreError
from importer.redaction import redact
from importer.uploader.stores.base import RunUpdate
from importer.uploader.stores.messages import one_line
from importer.uploader.stores.mlflow_package import mlflow_module

if TYPE_CHECKING:
    from importer.uploader.stores.api.server import Server


class Artifacts:
    def __init__(self, server: Server | None = None) -> None:
        self._server = server

    def upload(self, update: RunUpdate) -> None:
        if not update.artifacts:
            return
        uri = update.run.artifact_uri
        location = urlsplit(uri)
        if location.scheme == "mlflow-artifacts" and not location.netloc:
            self._through_server(update, location.path)
        elif location.scheme == "file":
            _write(update, Path(unquote(location.path)))
        elif len(location.scheme) < 2:  # A plain path, which may start with a drive letter.
            _write(update, Path(uri))
        else:
            self._through_mlflow(update)

    def _through_server(self, update: RunUpdate, folder: str) -> None:
        if self._server is None:
            raise StoreError(
                "This experiment's artifacts are kept by an MLflow server: "
                "give its URL as --tracking-uri, and this database as --backend-store-uri"
            )
        for name, content in update.artifacts.items():
            self._server.put_artifact(f"{folder.strip('/')}/{name}", content)

    def _through_mlflow(self, update: RunUpdate) -> None:
        """Object stores and plugins, with the credentials that MLflow would use for them."""
        uri = update.run.artifact_uri
        registry = mlflow_module("store.artifact.artifact_repository_registry")
        with tempfile.TemporaryDirectory() as folder:
            _write(update, Path(folder))
            try:
                registry.get_artifact_repository(uri, self._server and self._server.uri).log_artifacts(folder)
            except Exception as error:  # Each kind of repository raises its own SDK's errors.
                raise StoreError(
                    f"Cannot write artifacts to {redact(uri)} ({one_line(error)}): check your access"
                ) from error


def _write(update: RunUpdate, folder: Path) -> None:
    try:
        for name, content in update.artifacts.items():
            target = folder / name
            target.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Path):
                shutil.copyfile(content, target)
            else:
                target.write_bytes(content)
    except OSError as error:
        raise StoreError(
            f"Cannot write artifacts to {folder} ({error.strerror}): make room or grant access, then run again"
        ) from error
