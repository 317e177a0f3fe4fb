"""Sends one request with the credentials that MLflow's client would use.

Passwords, tokens and certificates are read here, since importing mlflow would cost an idle sync more than all its
work. For anything that takes MLflow's own code (Databricks, SigV4, plugins), MLflow sends the request.
"""

from __future__ import annotations

import configparser
import os
from collections.abc import Mapping
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import unquote, urlsplit

import requests

from importer.errors import StoreError, UsageError
from importer.redaction import redact
from importer.uploader.stores.messages import one_line
from importer.uploader.stores.mlflow_package import mlflow_module
from importer.version import VERSION


class Login(Protocol):
    def send(self, method: str, path: str, headers: Mapping[str, str], **options: Any) -> requests.Response:
        """One attempt. Raises `requests.RequestException` when no reply comes."""

    def close(self) -> None: ...


def login(uri: str) -> Login:
    needs_mlflow = (
        uri.startswith("databricks")
        or _is_set("MLFLOW_TRACKING_AWS_SIGV4")
        or os.environ.get("MLFLOW_TRACKING_AUTH")
        or entry_points(group="mlflow.request_header_provider")
    )
    return _ThroughMlflow(uri) if needs_mlflow else _Direct(uri)


class _Direct:
    def __init__(self, uri: str) -> None:
        try:
            address = urlsplit(uri)
            self._url = address._replace(netloc=address.netloc.rpartition("@")[2], fragment="").geturl().rstrip("/")
            requests.Request("GET", self._url).prepare()
        except ValueError:
            raise UsageError(f"{redact(uri)} is not a URL: write it as http://host:port") from None
        self._session = session = requests.Session()
        session.headers["User-Agent"] = f"mlflow-backfill/{VERSION}"
        if workspace := os.environ.get("MLFLOW_WORKSPACE"):
            session.headers["X-MLFLOW-WORKSPACE"] = workspace
        user, password = (
            (unquote(address.username), unquote(address.password or "")) if address.username else _account()
        )
        if user and (password or address.username):
            session.auth = (user.encode(), password.encode())  # type: ignore[assignment]
        elif token := os.environ.get("MLFLOW_TRACKING_TOKEN"):
            session.headers["Authorization"] = f"Bearer {token.strip()}"
        self._tls: dict[str, Any] = {
            "cert": os.environ.get("MLFLOW_TRACKING_CLIENT_CERT_PATH") or None,
            "verify": os.environ.get("MLFLOW_TRACKING_SERVER_CERT_PATH") or not _is_set("MLFLOW_TRACKING_INSECURE_TLS"),
        }

    def send(self, method: str, path: str, headers: Mapping[str, str], **options: Any) -> requests.Response:
        return self._session.request(method, self._url + path, headers=headers, **self._tls, **options)

    def close(self) -> None:
        self._session.close()


class _ThroughMlflow:
    def __init__(self, uri: str) -> None:
        self._uri = uri
        self._http_request = mlflow_module("utils.rest_utils").http_request
        self._credentials = (
            mlflow_module("utils.databricks_utils").get_databricks_host_creds
            if uri.startswith("databricks")
            else mlflow_module("utils.credentials").get_default_host_creds
        )

    def send(self, method: str, path: str, headers: Mapping[str, str], **options: Any) -> requests.Response:
        try:
            response: requests.Response = self._http_request(
                self._credentials(self._uri),
                path,
                method,
                extra_headers=dict(headers),
                max_retries=0,  # Ours would multiply with MLflow's.
                raise_on_status=False,
                retry_timeout_seconds=1,
                **options,
            )
        except Exception as error:  # MLflow wraps what requests raised; plugins raise what they like.
            if isinstance(error.__context__, requests.RequestException):
                raise error.__context__ from None
            raise StoreError(
                f"Cannot log in to {redact(self._uri)} ({one_line(error)}): check your settings"
            ) from error
        return response

    def close(self) -> None:
        """MLflow keeps its connections for the life of the process."""


def _account() -> tuple[str, str]:
    saved = configparser.ConfigParser()
    path = Path(os.path.expanduser("~/.mlflow/credentials"))
    try:
        saved.read(path)
        user, password = (
            os.environ.get(name) or saved.get("mlflow", name, fallback="")
            for name in ("MLFLOW_TRACKING_USERNAME", "MLFLOW_TRACKING_PASSWORD")
        )
    except configparser.Error:  # Its message would quote the password.
        raise UsageError(
            f"Cannot read {path}: it needs an [mlflow] section of name = value lines, with % as %%"
        ) from None
    return user, password


def _is_set(name: str) -> bool:
    return os.environ.get(name, "").lower() in ("true", "1")
