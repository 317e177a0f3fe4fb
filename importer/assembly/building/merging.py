"""Laying series over each other, so that each key has one value per step."""

from collections.abc import Iterable

import numpy as np

from importer.model import Integers, Metrics, Series

NO_TIME = -1  # Marks a point whose time the clock has yet to estimate, among points that have one.


def overlay(under: Metrics, over: Metrics, *, same_events: bool) -> dict[str, Series]:
    """All points of both. Where they share a step `over` gives the value, and for the same events either the time."""
    if not under:
        return dict(over)
    merged = dict(under)
    for key, points in over.items():
        merged[key] = _overlay(under[key], points, same_events) if key in under else points
    return merged


def _overlay(under: Series, over: Series, same_events: bool) -> Series:
    steps, values = np.concatenate((under.steps, over.steps)), np.concatenate((under.values, over.values))
    if under.times is None and over.times is None:
        return Series.of(steps, values)
    times = times_of(over)
    if same_events and under.times is not None:
        positions = np.minimum(under.steps.searchsorted(over.steps), len(under) - 1)
        times = np.where((times == NO_TIME) & (under.steps[positions] == over.steps), under.times[positions], times)
    return Series.of(steps, values, np.concatenate((times_of(under), times)))


def times_of(points: Series) -> Integers:
    return np.full(len(points), NO_TIME, np.int64) if points.times is None else points.times


def between(series: Metrics, after: int | None, until: int | None) -> dict[str, Series]:
    """The points in a stretch of steps, which may be open at either end."""
    if after is not None:
        series = {key: points.after(after) for key, points in series.items()}
    if until is not None:
        series = {key: points.until(until) for key, points in series.items()}
    return without_empty(series.items())


def without_empty(items: Iterable[tuple[str, Series]]) -> dict[str, Series]:
    return {key: points for key, points in items if len(points)}


def shifted(series: Metrics, shift: int) -> Metrics:
    if not shift:
        return series
    return {key: Series(points.steps + shift, points.values, points.times) for key, points in series.items()}
