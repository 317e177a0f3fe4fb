"""What the verbs return: small values that hold no series, with all of their text redacted."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from enum import StrEnum
from typing import Any

from importer.model import Fate, Omission
from importer.redaction import redact
from importer.story import Summary
from importer.uploader.reconciling.plans import Action
from importer.uploader.writing import Totals

__all__ = ["Action", "Inspection", "PastImport", "Report", "RunReport", "Totals", "Undoing", "UndoneRun", "told"]


@dataclass(frozen=True, slots=True)
class RunReport:
    summary: Summary
    action: Action
    experiment: str
    reason: str = ""
    run_id: str | None = None
    points: int = 0  # Sent, nested runs included.
    changes: tuple[str, ...] = ()  # A line for each write of a dry run, and for each difference that `verify` found.


@dataclass(frozen=True, slots=True, kw_only=True)
class _Result:
    def to_json(self) -> dict[str, Any]:
        """Plain dicts, lists, text and finite numbers."""
        return {item.name: _plain(getattr(self, item.name)) for item in fields(self)}


@dataclass(frozen=True, slots=True, kw_only=True)
class Inspection(_Result):
    trainings: tuple[Summary, ...] = ()
    omissions: tuple[Omission, ...] = ()

    @property
    def exit_status(self) -> int:
        return int(any(omission.fate is Fate.FAILED for omission in self.omissions))


@dataclass(frozen=True, slots=True, kw_only=True)
class Report(_Result):
    """The result of `import`, `sync` and `verify`."""

    verb: str
    tracking_uri: str
    experiments: Mapping[str, str] = field(default_factory=dict)  # Ids by name, of those that exist.
    import_id: str | None = None  # Set if it created a run.
    dry_run: bool = False
    runs: tuple[RunReport, ...] = ()
    omissions: tuple[Omission, ...] = ()  # `sync` lists only those that it has not listed before.
    totals: Totals = field(default_factory=Totals)
    cached: int = 0  # Trainings that `sync` skipped unread, which are not in `runs`.
    overlapped: bool = False  # Another importer held the lock, so this `sync` did nothing.
    warnings: tuple[str, ...] = ()  # To be shown even by a quiet `sync`.

    @property
    def exit_status(self) -> int:
        return int(
            any(omission.fate is Fate.FAILED for omission in self.omissions)
            or any(run.action is Action.FAILED or (self.verb == "verify" and run.changes) for run in self.runs)
        )


@dataclass(frozen=True, slots=True)
class PastImport:
    id: str
    time: int
    trainings: int
    runs: int  # Active ones, nested runs included.


@dataclass(frozen=True, slots=True)
class UndoneRun:
    id: str
    name: str
    role: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Undoing(_Result):
    experiment: str
    import_id: str | None = None
    dry_run: bool = False
    imports: tuple[PastImport, ...] = ()  # Oldest first; listed when no id was given.
    runs: tuple[UndoneRun, ...] = ()

    @property
    def exit_status(self) -> int:
        return 0


def told(omissions: Iterable[Omission]) -> tuple[Omission, ...]:
    return tuple(Omission(redact(each.path), each.fate, redact(each.reason)) for each in omissions)


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {item.name: _plain(getattr(value, item.name)) for item in fields(value)}
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if isinstance(value, StrEnum) or (isinstance(value, float) and not math.isfinite(value)):
        return str(value)
    return value
