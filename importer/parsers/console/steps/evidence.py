"""All that is known about the steps of one launch's rows."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from importer.model import Floats, Integers
from importer.model.unplaced import UNKNOWN, Role, Unplaced
from importer.parsers.console.tape import MAX_STEP


@dataclass(frozen=True, slots=True)
class Plan:
    """What the arguments, the banner or a state say about the counting."""

    total: int | None = None
    epochs: float | None = None
    interval: int | None = None
    eval_interval: int | None = None
    per_epoch: float | None = None


@dataclass(frozen=True, eq=False)
class Evidence:
    unplaced: Unplaced
    plan: Plan
    known: Integers

    @cached_property
    def epochs(self) -> Floats:
        epochs = np.full(len(self.known), np.nan)
        if points := self.unplaced.rows.get("epoch"):
            epochs[points.steps] = np.where(np.abs(points.values) < MAX_STEP, points.values, np.nan)
        return epochs

    @cached_property
    def blur(self) -> Floats:
        """How far the true epoch may lie from each printed one: two decimals, or four digits."""
        epochs = np.nan_to_num(self.epochs)
        coarse = np.allclose(epochs, epochs.round(2), rtol=0, atol=1e-9)
        return np.maximum(epochs * 5e-4, 1e-9) if not coarse else np.maximum(0.005, (epochs >= 100) * epochs * 5e-4)

    @cached_property
    def redraws(self) -> Integers:
        return self.unplaced.bar.redraws if self.unplaced.bar else np.empty(0, np.int64)

    @property
    def reached(self) -> int | None:
        return self.unplaced.bar.reached if self.unplaced.bar else None

    @property
    def total(self) -> int | None:
        return self.unplaced.bar.total if self.unplaced.bar else self.plan.total

    @cached_property
    def summary(self) -> int | None:
        rows = np.flatnonzero(self.unplaced.roles == Role.SUMMARY)
        return int(rows[0]) if len(rows) else None

    @cached_property
    def scales(self) -> list[float]:
        """Steps per epoch, by each witness that gives a figure, the most trusted first."""
        scales = [self.plan.per_epoch]
        end = np.nan if self.summary is None else self.epochs[self.summary]
        # Under `max_steps` the planned epochs are rounded up. The summary then has the true figure, or else the bar.
        if self.total and self.plan.epochs and not self.plan.epochs - 1 < end <= self.plan.epochs:
            scales.append(self.total / self.plan.epochs)
            shown = self._scale_of_redraws
            scales += [shown] if shown and math.ceil(self.total / shown - 0.02) == self.plan.epochs else []
        if end > 0 and (last := self.reached or self.total or self._timed_steps):
            scales.append(last / end)
            begin = np.nanmin(self.epochs)
            if not self.reached and not self.total and end / 4 < begin < end:  # It may have timed only this launch.
                scales.append(last / (end - begin))
        pinned = np.flatnonzero((self.known > 0) & (self.epochs > 0))
        scales += [self.known[row] / self.epochs[row] for row in pinned[-1:]]
        return [float(scale) for scale in scales if scale and 0 < scale < MAX_STEP]

    @cached_property
    def redrawn_for(self) -> Integers:
        """Each row's step if the bar made way for these rows alone, in their order. UNKNOWN past its last redraw."""
        rises, training = np.diff(np.nan_to_num(self.epochs), prepend=0) > 0, self.unplaced.roles == Role.TRAINING
        # A rounded epoch may hide a training row's step. But at an epoch's end that row follows its step's evaluation.
        moves_on = rises | (training & ~np.append(False, (rises & ~training)[:-1]))
        redraws = np.concatenate(([0], self.redraws, [UNKNOWN]))
        return np.asarray(redraws[np.minimum(np.cumsum(moves_on), len(redraws) - 1)], np.int64)

    @property
    def _scale_of_redraws(self) -> float | None:
        rows = np.flatnonzero((self.redrawn_for > 0) & (self.epochs > 0))
        return float(self.redrawn_for[rows[-1]] / self.epochs[rows[-1]]) if len(rows) else None

    @property
    def _timed_steps(self) -> int | None:
        runtime, rate = (self.unplaced.rows.get(key) for key in ("train_runtime", "train_steps_per_second"))
        steps = float(runtime.values[0]) * float(rate.values[0]) if runtime and rate else 0
        return round(steps) if 0 < steps < MAX_STEP else None
