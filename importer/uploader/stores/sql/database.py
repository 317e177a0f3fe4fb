"""What the SQL store needs from a database. Statements are written once, in SQL that both dialects share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from importer.model.series import Floats, Integers, Mask

Result = TypeVar("Result")
Row: TypeAlias = tuple[Any, ...]


POINT = np.dtype([("step", ">i8"), ("time", ">i8"), ("value", ">f8"), ("is_nan", "?")])


@dataclass(frozen=True, slots=True)
class Points:
    """Rows of `metrics` for one run and key, by ascending step."""

    run_id: str
    key: str
    steps: Integers
    times: Integers
    values: Floats
    is_nan: Mask


class Session(Protocol):
    """One connection. Parameters are written `?`."""

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]: ...

    def execute(self, sql: str, rows: Sequence[Row]) -> None:
        """Run a statement once for each row."""

    def insert(self, into: str, rows: Sequence[Row], on_conflict: str = "DO NOTHING") -> None:
        """Insert rows into `table (columns)`. No two of them have the same primary key."""

    def insert_points(self, batch: Sequence[Points]) -> None:
        """Add to `metrics`, skipping rows that are there."""

    def history(self, run_id: str) -> dict[str, NDArray[np.void]]:
        """A run's points by key, as `POINT` records in any order."""


class Database(Protocol):
    uri: str  # Spelled so that MLflow can open it.
    name: str  # Fit to be shown.
    artifact_root: str  # For new experiments.
    connections: int  # How many can usefully work at once.

    def revision(self) -> str | None:
        """The schema's revision, or None where there is no MLflow store yet."""

    def create_schema(self) -> None:
        """Safe beside other importers that do the same, and after one that was killed at it."""

    def read(self, work: Callable[[Session], Result]) -> Result: ...

    def write(self, work: Callable[[Session], Result]) -> Result:
        """Do the work in one transaction. It may be repeated, even after it was committed."""

    def close(self) -> None: ...


def marks(count: int) -> str:
    return f"({','.join('?' * count)})"
