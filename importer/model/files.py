"""What lies in an archive.

Paths are absolute and use `/`. A tar or zip counts as a folder (`/data/runs.tar/a/train.log`), and an object store's
paths keep their scheme.
"""

from dataclasses import dataclass
from enum import StrEnum


@dataclass(frozen=True, slots=True)
class File:
    path: str
    size: int
    modified: int  # Unix milliseconds, like every time in the model.
    owner: str | None = None


@dataclass(frozen=True, slots=True)
class CheckpointFolder:
    """A `checkpoint-N` or `iter_N` folder, as its listing shows it."""

    path: str
    step: int
    size: int
    modified: int
    names: frozenset[str]  # Everything below it, relative to it.


class Fate(StrEnum):
    """Why a path gave nothing to any training. Only FAILED changes the exit status."""

    SKIPPED = "skipped"
    PRUNED = "pruned"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class Omission:
    path: str
    fate: Fate
    reason: str
