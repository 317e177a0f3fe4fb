"""Steps and values as places in an SVG, with axes. It knows nothing about trainings."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from importer.model import Floats, Series

WIDTH, HEIGHT = 700, 322  # A wider picture pushes the run page's side column off a laptop's screen.
LEFT, RIGHT, TOP, BOTTOM = 80, 668, 84, 280

_LOG_SCALE_RATIO = 20  # Beyond it, a linear axis flattens everything after the first steps.
_LARGEST = 1e150  # Differences of values must not overflow.


def drawable(points: Series) -> Series:
    return points[np.abs(points.values) < _LARGEST]


@dataclass(frozen=True, slots=True)
class Plot:
    first_step: float
    last_step: float
    low: float  # Both are logarithms if the axis is logarithmic.
    high: float
    logarithmic: bool

    @classmethod
    def around(cls, curves: Sequence[Series], steps: Sequence[int]) -> Plot:
        """A plot that holds these curves, none of which is empty, and these further steps."""
        ends = [*steps, *(int(curve.steps[end]) for curve in curves for end in (0, -1))]
        low = min(float(curve.values.min()) for curve in curves)
        high = max(float(curve.values.max()) for curve in curves)
        logarithmic = low > 0 and high > _LOG_SCALE_RATIO * low
        if logarithmic:
            low, high = math.log10(low), math.log10(high)
        margin = max(0.06 * (high - low), 1e-3 * abs(high), 1e-12)
        first, last = float(min(ends)), float(max(ends))
        first = 0 if 0 < first < last / 4 else first
        return cls(first, max(last, first + 1 + 1e-9 * abs(first)), low - margin, high + margin, logarithmic)

    def x(self, step: float) -> float:
        return round(float(self._across(np.array(step, np.float64))), 1)

    def y(self, value: float) -> float:
        return round(float(self._down(np.array(value, np.float64))), 1)

    def curve(self, points: Series, style: str) -> str:
        """A line through the lowest and the highest value of each column of pixels, so that every spike shows."""
        across, values = self._across(points.steps.astype(np.float64)), points.values
        if len(points) > 2 * (RIGHT - LEFT):
            starts = np.unique(across.searchsorted(np.arange(math.floor(across[0]), across[-1])))
            extremes = np.column_stack([np.maximum.reduceat(values, starts), np.minimum.reduceat(values, starts)])
            across, values = across[starts].repeat(2), extremes.ravel()
        places = np.column_stack([across, self._down(values)]).ravel().tolist()
        return f'<polyline class="{style}" points="{("%.1f,%.1f " * len(values)) % tuple(places)}"/>'

    def axes(self) -> str:
        steps = [step for step in _ticks(self.first_step, self.last_step) if step.is_integer()]
        if self.logarithmic:
            decades = _ticks(self.low, self.high, least=1) if self.high - self.low > 3 else []
            values = [10**decade for decade in decades] or _round_values(self.low, self.high)
        else:
            values = _ticks(self.low, self.high)
        return "".join(
            [
                *(f'<path class="grid" d="M{LEFT} {self.y(value)}H{RIGHT}"/>' for value in values),
                *(text(LEFT - 8, self.y(value) + 4, f"{value:.6g}", "end") for value in values),
                *(text(self.x(step), BOTTOM + 30, f"{step:,.0f}", "middle") for step in steps),
                f'<path class="axis" d="M{LEFT} {BOTTOM}H{RIGHT}"/>',
                text(4, BOTTOM + 30, "step"),
            ]
        )

    def _across(self, steps: Floats) -> Floats:
        return LEFT + (steps - self.first_step) / (self.last_step - self.first_step) * (RIGHT - LEFT)

    def _down(self, values: Floats) -> Floats:
        heights = np.log10(values) if self.logarithmic else values
        return BOTTOM - (heights - self.low) / (self.high - self.low) * (BOTTOM - TOP)


def text(x: float, y: float, markup: str, anchor: str = "start", style: str = "") -> str:
    return f'<text class="{style}" x="{x}" y="{y}" text-anchor="{anchor}">{markup}</text>'


def _ticks(low: float, high: float, least: float = 0) -> list[float]:
    """Up to eight multiples of 1, 2 or 5 times a power of ten."""
    rough = max((high - low) / 8, least)
    power = 10.0 ** math.floor(math.log10(rough))
    gap = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough)
    return [index * gap for index in range(math.ceil(low / gap), math.floor(high / gap) + 1)]


def _round_values(low: float, high: float) -> list[float]:
    """1, 2 and 5 times each power of ten, between two logarithms."""
    decades = range(math.floor(low), math.ceil(high))
    return [
        factor * 10.0**decade for decade in decades for factor in (1, 2, 5) if low < decade + math.log10(factor) < high
    ]
