"""MLflow's REST API as the store calls it, whether a server answers or MLflow's own code in this process."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Protocol, TypeAlias

from importer.errors import RunError

Json: TypeAlias = dict[str, Any]
Recovery: TypeAlias = Callable[[], Json | None]


class RefusedError(RunError):
    """MLflow understood the request and will not do it. Other requests may go on."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(f"MLflow refused it: {message}")
        self.code = code


class Api(Protocol):
    name: str  # Fit to be shown.
    connections: int

    def call(self, endpoint: str, request: Mapping[str, Any] | bytes, recover: Recovery | None = None) -> Json:
        """Call an endpoint such as `runs/create`. Bytes are JSON that is already built.

        A request that is not safe to repeat gives `recover`, which is asked before each retry whether an earlier
        attempt got through, and returns the reply in that case.
        """

    def close(self) -> None: ...
