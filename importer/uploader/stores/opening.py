"""From a URI to a store. Drivers are imported here, late, so that a run pays only for the one that it uses."""

from __future__ import annotations

import os
from contextlib import ExitStack
from typing import TYPE_CHECKING

from importer.errors import UsageError
from importer.redaction import redact
from importer.uploader.stores.artifacts import Artifacts
from importer.uploader.stores.base import Store
from importer.uploader.stores.messages import not_a_tracking_uri
from importer.uploader.stores.points import Throttle
from importer.uploader.stores.sql.database import Database
from importer.uploader.stores.sql.revisions import TESTED_REVISIONS
from importer.uploader.stores.sql.store import SqlStore

if TYPE_CHECKING:
    from importer.uploader.stores.api.store import ApiStore

_SERVER_SCHEMES = ("http", "https", "databricks")


def open_store(
    uri: str, *, backend_store_uri: str | None = None, max_rate: float | None = None, read_only: bool = False
) -> Store:
    """Open a tracking URI. `max_rate` is in points per second. `read_only` creates no file and no schema."""
    uri, throttle = uri.strip(), Throttle(max_rate)
    if _scheme(uri) in _SERVER_SCHEMES:
        server = _open_server(uri, throttle)
        return _pair(server, backend_store_uri, throttle, read_only) if backend_store_uri else server
    if "://" not in uri and not uri.startswith("file:") and not os.path.isdir(uri):
        raise not_a_tracking_uri(uri)
    if backend_store_uri:
        raise UsageError(f"--backend-store-uri needs the server's URL as --tracking-uri, not {redact(uri)}")
    if database := _database(uri, read_only):
        with ExitStack() as unless_used:
            unless_used.callback(database.close)
            revision = database.revision()
            if revision is None and not read_only:
                database.create_schema()
                revision = database.revision()
            # Only MLflow knows how it lays out a workspace's experiments.
            if revision is None or (revision in TESTED_REVISIONS and not os.environ.get("MLFLOW_WORKSPACE")):
                unless_used.pop_all()
                return SqlStore(database, revision, Artifacts(), throttle)
    return _open_through_mlflow(database.uri if database else uri, throttle, read_only)


def _scheme(uri: str) -> str:
    """The scheme without its driver: every spelling of a database's URI leads to the same store."""
    return uri.partition(":")[0].partition("+")[0].lower()


def _database(uri: str, read_only: bool) -> Database | None:
    if _scheme(uri) == "sqlite":
        from importer.uploader.stores.sql.sqlite import Sqlite

        return Sqlite(uri, read_only)
    if _scheme(uri) in ("postgresql", "postgres"):
        try:
            from importer.uploader.stores.sql.postgres import Postgres
        except ImportError as error:
            raise UsageError(f"{redact(uri)} needs psycopg: install this package with its extra [postgres]") from error
        return Postgres(uri, read_only)
    return None


def _open_server(uri: str, throttle: Throttle) -> ApiStore:
    from importer.uploader.stores.api.server import Server
    from importer.uploader.stores.api.store import ApiStore

    server = Server(uri)
    return ApiStore(server, Artifacts(server), throttle)


def _open_through_mlflow(uri: str, throttle: Throttle, read_only: bool) -> Store:
    from importer.uploader.stores.api.in_process import InProcess
    from importer.uploader.stores.api.store import ApiStore

    return ApiStore(InProcess(uri, read_only), Artifacts(), throttle)


def _pair(server: ApiStore, uri: str, throttle: Throttle, read_only: bool) -> Store:
    from importer.uploader.stores.paired import PairedStore

    with ExitStack() as unless_used:
        unless_used.callback(server.close)
        database = _database(uri, read_only)
        if database is None:
            raise UsageError(f"--backend-store-uri takes a sqlite:/// or postgresql:// URI, not {redact(uri)}")
        unless_used.callback(database.close)
        revision = database.revision()
        if revision is None:
            raise UsageError(f"{redact(uri)} holds no MLflow store: give the server's own --backend-store-uri")
        unless_used.pop_all()
    if revision in TESTED_REVISIONS:
        return PairedStore(server, database, revision, throttle)
    database.close()
    return server
