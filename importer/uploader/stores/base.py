"""What the uploader needs from a store. Every call takes many runs, so that a store can batch or parallelise.

A store is given legal keys and text that fits. It raises `StoreError` when it is unreachable or refuses us, and returns
a `RunError` in a run's place when it refuses only that run.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from importer.errors import RunError
from importer.model import Metrics


@dataclass(frozen=True, slots=True)
class Experiment:
    id: str
    name: str
    created: int
    deleted: bool = False


@dataclass(frozen=True, slots=True)
class StoredRun:
    id: str
    experiment_id: str
    name: str
    status: str
    started: int
    ended: int | None
    deleted: bool
    artifact_uri: str
    tags: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class NewRun:
    """A run to create as RUNNING. A store that lost a create's reply looks for the `marker` tag before it retries."""

    name: str
    started: int
    tags: Mapping[str, str]
    marker: str  # The key of a tag whose value no other run of the experiment has.


@dataclass(frozen=True, slots=True)
class RunUpdate:
    """Changes to one run. They become visible in the order of these fields, or all at once."""

    run: StoredRun
    opening_tags: Mapping[str, str] = field(default_factory=dict)
    params: Mapping[str, str] = field(default_factory=dict)
    series: Metrics = field(default_factory=dict)  # With times. NaN and infinities are the store's to encode.
    artifacts: Mapping[str, bytes | Path] = field(default_factory=dict)
    removed_tags: Collection[str] = ()
    tags: Mapping[str, str] = field(default_factory=dict)  # `mlflow.runName` renames the run.
    status: str | None = None
    ended: int | None = None
    closing_tags: Mapping[str, str] = field(default_factory=dict)


class Store(Protocol):
    def experiment(self, name: str) -> Experiment | None: ...

    def experiments(self) -> list[Experiment]:
        """The active ones that we may read."""

    def create_experiment(self, name: str) -> Experiment:
        """Create it, or return the one that another importer has just created."""

    def runs(self, experiment: Experiment, tag: str) -> Iterator[StoredRun]:
        """The experiment's runs that have this tag, deleted ones included."""

    def foreign_runs(self, param: str, without_tag: str) -> Iterator[tuple[StoredRun, str]]:
        """Active runs of any readable experiment that have the param and lack the tag, each with the param's value."""

    def params(self, runs: Sequence[StoredRun]) -> list[dict[str, str]]: ...

    def histories(self, runs: Sequence[StoredRun]) -> list[Metrics]:
        """Every point of each run, by step. A step repeats if it was stored twice; infinities come back as such."""

    def create(self, experiment: Experiment, runs: Sequence[NewRun]) -> list[StoredRun | RunError]: ...

    def update(self, updates: Sequence[RunUpdate]) -> list[RunError | None]: ...

    def delete(self, runs: Sequence[StoredRun]) -> None: ...

    def close(self) -> None: ...
