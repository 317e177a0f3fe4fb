"""A tracking server, met as a good guest: few connections, backoff with jitter, no long wait for a dead one."""

from __future__ import annotations

import json
import os
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

import requests
from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_random_exponential

from importer.errors import StoreError
from importer.redaction import redact
from importer.uploader.stores.api.calls import Json, Recovery, RefusedError
from importer.uploader.stores.api.login import login
from importer.uploader.stores.messages import one_line

# Seconds for which a request is retried, from its first attempt.
FIRST_PATIENCE = 4.0  # Nothing has ever answered here, so the address is more likely wrong than the server restarting.
PATIENCE = 40.0
BUSY_PATIENCE = 600.0  # 429: the server is alive, and asks us to slow down.
TIMEOUT = 45.0  # Of silence, in one attempt.
_LAST_TIMEOUT = 5.0
_BACKOFF = wait_random_exponential(0.2, max=8)

_TRANSIENT = (408, 429, 500, 502, 503, 504)
_READS = ("experiments/get", "experiments/get-by-name", "metrics/get-history")
_LOGIN = "set MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN"


class _TransientError(Exception):
    def __init__(self, cause: str, status: int | None = None, retry_after: float = 0.0) -> None:
        super().__init__(cause)
        self.status = status
        self.retry_after = retry_after


class Server:
    connections = 4

    def __init__(self, uri: str) -> None:
        self.uri = uri
        self.name = redact(uri)
        self._login = login(uri)
        self._timeout = float(os.environ.get("MLFLOW_HTTP_REQUEST_TIMEOUT") or TIMEOUT)
        self._has_answered = False
        self._quiet_until = 0.0  # One Retry-After holds back every connection.
        self._given_up = threading.Event()
        self._reason = "The connection is closed"

    def call(self, endpoint: str, request: Mapping[str, Any] | bytes, recover: Recovery | None = None) -> Json:
        path = f"/api/2.0/mlflow/{endpoint}"
        if endpoint in _READS:
            reply = self._retried(lambda timeout: self._send("GET", path, {}, timeout, params=request), recover)
            # A first call always asks for an experiment.
            if endpoint.startswith("experiments/") and "experiment" not in reply:
                raise self._not_mlflow(200)
            return reply
        headers = {"Content-Type": "application/json"}
        if isinstance(request, bytes):
            # Points are the server's heavy work. A kept connection stays with one of its workers, however busy that
            # is, while a new one is accepted by a worker that has time.
            body, headers["Connection"] = request, "close"
        else:
            body = json.dumps(request).encode()
        return self._retried(lambda timeout: self._send("POST", path, headers, timeout, data=body), recover)

    def put_artifact(self, path: str, content: bytes | Path) -> None:
        def put(timeout: float) -> Json:
            with content.open("rb") if isinstance(content, Path) else nullcontext(content) as data:
                return self._send("PUT", f"/api/2.0/mlflow-artifacts/artifacts/{quote(path)}", {}, timeout, data=data)

        self._retried(put, None)

    def close(self) -> None:
        self._given_up.set()
        self._login.close()

    def _retried(self, send: Callable[[float], Json], recover: Recovery | None) -> Json:
        began = time.monotonic()
        sent = False

        def attempt() -> Json:
            nonlocal sent
            self._pause(self._quiet_until - time.monotonic())
            if sent and recover and (reply := recover()) is not None:
                return reply
            sent = True
            # Later attempts get what is left of the first one's time, so that silences do not add up.
            left = self._timeout - (time.monotonic() - began)
            return send(self._timeout if self._quiet_until > began else max(left, min(self._timeout, _LAST_TIMEOUT)))

        retrying = Retrying(
            retry=retry_if_exception_type(_TransientError),
            wait=lambda state: _failure(state).retry_after + _BACKOFF(state),
            stop=self._is_hopeless,
            sleep=self._pause,
            reraise=True,
        )
        try:
            return retrying(attempt)
        except _TransientError as error:
            self._reason = f"Cannot reach {self.name} ({error}): check the address and the server, then run again"
            self._given_up.set()
            raise StoreError(self._reason) from error

    def _is_hopeless(self, state: RetryCallState) -> bool:
        patience = (
            BUSY_PATIENCE if _failure(state).status == 429 else PATIENCE if self._has_answered else FIRST_PATIENCE
        )
        return (state.seconds_since_start or 0) + state.upcoming_sleep > patience

    def _pause(self, seconds: float) -> None:
        if self._given_up.wait(max(seconds, 0)):
            raise StoreError(self._reason)

    def _send(self, method: str, path: str, headers: Mapping[str, str], timeout: float, **options: Any) -> Json:
        try:
            response = self._login.send(method, path, headers, timeout=timeout, **options)
        except (requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError) as error:
            cause = _root_cause(error)
            if "CERTIFICATE_VERIFY_FAILED" in cause:
                remedy = "point MLFLOW_TRACKING_SERVER_CERT_PATH at its authority's certificate"
                raise StoreError(f"Cannot trust {self.name} ({cause}): {remedy}") from error
            raise _TransientError(cause) from error
        except (OSError, ValueError) as error:  # Its message may quote the header that holds the token.
            remedy = "check the address and the MLFLOW_TRACKING_ variables"
            raise StoreError(f"Cannot send a request to {self.name} ({type(error).__name__}): {remedy}") from None
        self._has_answered = True
        if response.status_code in _TRANSIENT:
            if retry_after := _retry_after(response):
                self._quiet_until = max(self._quiet_until, time.monotonic() + retry_after)
            raise _TransientError(f"status {response.status_code}", response.status_code, retry_after)
        return self._read(response)

    def _read(self, response: requests.Response) -> Json:
        status, reply = response.status_code, None
        with suppress(ValueError):
            reply = json.loads(response.content or b"{}")
        if status == 403 and "host header" in response.text.lower():
            raise StoreError(f"{self.name} does not accept this host name: add it to the server's --allowed-hosts")
        if status == 401:
            raise StoreError(f"{self.name} refused our login: {_LOGIN}")
        if status == 403:
            raise StoreError(f"{self.name} denied us permission: ask for edit rights on the experiment, or {_LOGIN}")
        if status == 413:
            raise RefusedError("TOO_LARGE", "the request is too large for the proxy in front of it")
        if isinstance(reply, dict) and response.ok:
            return reply
        if isinstance(reply, dict) and "error_code" in reply:
            raise RefusedError(reply["error_code"], one_line(reply.get("message", reply["error_code"])))
        raise self._not_mlflow(status)

    def _not_mlflow(self, status: int) -> StoreError:
        return StoreError(f"{self.name} does not answer as MLflow does (status {status}): check the address and login")


def _failure(state: RetryCallState) -> _TransientError:
    error = state.outcome.exception() if state.outcome else None
    assert isinstance(error, _TransientError)
    return error


def _retry_after(response: requests.Response) -> float:
    """Seconds, whether the header gives them or a date."""
    header = response.headers.get("Retry-After", "").strip()
    try:
        return float(header) if header.isdigit() else max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    except ValueError:
        return 0.0


def _root_cause(error: BaseException) -> str:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return one_line(getattr(error, "strerror", None) or error)
