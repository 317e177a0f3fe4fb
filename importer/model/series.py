"""Metric points, held in columns from the parser to the store."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Integers: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]


@dataclass(frozen=True, slots=True, eq=False)
class Series:
    """The points of one key. Steps ascend strictly, and times are Unix milliseconds."""

    steps: Integers
    values: Floats
    times: Integers | None = None

    @classmethod
    def of(cls, steps: ArrayLike, values: ArrayLike, times: ArrayLike | None = None) -> Series:
        """Order points that are given as they were written. Of several at one step, the last wins."""
        written = cls(
            np.asarray(steps, np.int64),
            np.asarray(values, np.float64),
            None if times is None else np.asarray(times, np.int64),
        )
        if (written.steps[1:] > written.steps[:-1]).all():
            return written
        _, from_the_end = np.unique(written.steps[::-1], return_index=True)
        return written[len(written) - 1 - from_the_end]

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, which: slice | Mask | Integers) -> Series:
        return Series(self.steps[which], self.values[which], None if self.times is None else self.times[which])

    def until(self, step: int) -> Series:
        """The points at or before a step."""
        return self[: int(self.steps.searchsorted(step, "right"))]

    def after(self, step: int) -> Series:
        return self[int(self.steps.searchsorted(step, "right")) :]

    def at(self, step: int) -> float | None:
        index = int(self.steps.searchsorted(step))
        return float(self.values[index]) if index < len(self) and self.steps[index] == step else None

    def shared_with(self, other: Series) -> tuple[Series, Series]:
        """Both series, cut to the steps that they have in common."""
        if not len(other):
            return self[:0], other
        positions = np.minimum(other.steps.searchsorted(self.steps), len(other) - 1)
        found = other.steps[positions] == self.steps
        return self[found], other[positions[found]]


Metrics: TypeAlias = Mapping[str, Series]
"""Series by key, in the order that the keys were first logged. No series is empty."""


def distinct(numbers: Integers) -> Integers:
    """Each number once, ascending. `np.unique` would hash integers, which is twenty times slower than this sort."""
    ordered = np.sort(numbers)
    return np.delete(ordered, np.flatnonzero(ordered[1:] == ordered[:-1]))


_NOT_TRAINING = re.compile(r"eval|val|test|scale", re.IGNORECASE)


def loss_key(series: Metrics) -> str | None:
    """The training loss: of the keys named like a loss, the one logged most often, then a total, then the plainest."""

    def rank(key: str) -> tuple[bool, int, bool, int]:
        return bool(_NOT_TRAINING.search(key)), -len(series[key]), "total" not in key.lower(), len(key)

    return min((key for key in series if "loss" in key.lower()), key=rank, default=None)


_EPOCH_ROUNDING = 0.005  # Writers that keep every other digit print the epoch to two decimals.


@dataclass(frozen=True, slots=True)
class Rounding:
    """How far a written value may lie from the true one."""

    relative: float = 0.0
    absolute: float = 0.0

    def __or__(self, other: Rounding) -> Rounding:
        """The coarser of the two."""
        return Rounding(max(self.relative, other.relative), max(self.absolute, other.absolute))

    @property
    def coarseness(self) -> float:
        return self.relative + self.absolute

    def agree(self, key: str, ours: Floats, theirs: Floats) -> Mask:
        """Where two columns can be the same values. NaN equals NaN."""
        absolute = max(self.absolute, _EPOCH_ROUNDING) if key == "epoch" else self.absolute
        margin = 1.001  # A tie may round either way, and the bounds are themselves floats.
        with np.errstate(invalid="ignore", over="ignore"):
            distance = np.abs(ours - theirs)
            near = np.isfinite(distance) & (distance <= margin * (absolute + self.relative * np.abs(theirs)))
        same: Mask = near | (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
        return same


EXACT = Rounding()
FLOAT32 = Rounding(relative=2**-23)
