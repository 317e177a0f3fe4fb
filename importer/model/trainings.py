"""Trainings, as assembled from all of their sources. Every point of one has a time."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING

import numpy as np

from importer.model.failures import Failure, Outcome
from importer.model.files import File
from importer.model.series import EXACT, Metrics, Rounding
from importer.model.sources import Best

if TYPE_CHECKING:
    import pandas as pd


class Evidence(StrEnum):
    LOGGED = "logged"
    INFERRED = "inferred"


@dataclass(frozen=True, slots=True)
class Resume:
    step: int | None  # Of the checkpoint, where known.
    evidence: Evidence


@dataclass(frozen=True, slots=True, order=True)
class Fingerprint:
    """The hash of the first point that a source logged for a training, and where that source lies."""

    digest: str  # Empty until the source has logged a point.
    place: str  # The output folder, for a checkpoint's state; else the file.


@dataclass(frozen=True, slots=True)
class Member:
    """A file of a training, and why it belongs there."""

    file: File
    format: str
    reason: str
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Checkpoint:
    step: int
    path: str | None = None
    epoch: float | None = None
    size: int | None = None
    time: int | None = None
    metrics: Mapping[str, float] = field(default_factory=dict)
    best: bool = False
    on_disk: bool | None = None  # None where the output folder is not in the archive.
    resumable: bool | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Launch:
    number: int  # From 1, in the order of starting.
    outcome: Outcome
    started: int
    ended: int
    series: Metrics = field(default_factory=dict)  # All of its own points, abandoned or not.
    digest: str = ""  # Of its first point; distinct within a training, and empty without points.
    first_step: int | None = None
    last_step: int | None = None
    resumed_from: int | None = None
    abandoned_after: int | None = None  # Set if a later launch replaced its steps after this one.
    failure: Failure | None = None
    job_id: str | None = None
    settings: Mapping[str, str] = field(default_factory=dict)  # Those that differ by launch.
    paths: tuple[str, ...] = ()

    @property
    def has_abandoned_points(self) -> bool:
        cut = self.abandoned_after
        return cut is not None and any(points.steps[-1] > cut for points in self.series.values())


@dataclass(frozen=True, slots=True, eq=False)
class Training:
    name: str
    path: str  # Its output folder, else its main file.
    format: str  # Of its main file.
    outcome: Outcome  # As the files stand. Only a sync can know that it is still running.
    started: int
    ended: int
    series: Metrics = field(default_factory=dict)  # The surviving history.
    rounding: Rounding = EXACT  # Of its coarsest source.
    params: Mapping[str, str] = field(default_factory=dict)
    provisional_params: frozenset[str] = frozenset()  # Stand-ins for arguments that its first checkpoint will give.
    members: tuple[Member, ...] = ()
    fingerprints: tuple[Fingerprint, ...] = ()
    launches: tuple[Launch, ...] = ()
    resumes: tuple[Resume, ...] = ()
    forked_from: str | None = None
    failure: Failure | None = None
    followed: bool = False  # Another training began after it in the same file, so it can no longer be running.
    last_step: int | None = None
    planned_steps: int | None = None
    diverged_at: int | None = None
    best: Best | None = None
    checkpoints: tuple[Checkpoint, ...] = ()  # By step.
    rank_memory: tuple[Mapping[str, float], ...] = ()
    output_dir: str | None = None
    owner: str | None = None
    script: str | None = None
    git_commit: str | None = None
    tags: Mapping[str, str] = field(default_factory=dict)  # The user's own, from the config.
    experiment: str | None = None  # Set where the config routes it away from the default one.
    times_estimated: bool = False
    steps_estimated: bool = False

    @property
    def modified(self) -> int:
        """When any of its files last changed."""
        return max((member.file.modified for member in self.members), default=self.ended)

    @property
    def rolled_back(self) -> bool:
        return any(launch.has_abandoned_points for launch in self.launches)

    @property
    def metrics(self) -> pd.DataFrame:
        """The surviving history, a row per point: `key`, `step`, `value` and `time`."""
        import pandas as pd  # It takes a second, which the command line never needs to spend.

        def column(name: str, dtype: type) -> np.ndarray:
            return np.concatenate([np.empty(0, dtype), *(getattr(points, name) for points in self.series.values())])

        codes = np.repeat(np.arange(len(self.series)), [len(points) for points in self.series.values()])
        return pd.DataFrame(
            {
                "key": pd.Categorical.from_codes(codes, pd.Index(list(self.series))),
                "step": column("steps", np.int64),
                "value": column("values", np.float64),
                "time": pd.to_datetime(column("times", np.int64), unit="ms", utc=True),
            }
        )
