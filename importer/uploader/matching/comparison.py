"""Points and params, which MLflow cannot take back: what a run lacks of them, and what it holds that is not true."""

import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from importer.model import Floats, Mask, Metrics, Rounding, Series
from importer.uploader.mapping import bookkeeping, tags
from importer.uploader.mapping.bookkeeping import Mark
from importer.uploader.mapping.content import Content, after, last_step, points_digest


class Kind(Enum):
    VALUE = auto()
    LATEST_VALUE = auto()  # Only a key's newest point differs: its step was written again.
    ABANDONED = auto()
    REPEATED = auto()
    TIME = auto()
    SURPLUS_POINT = auto()
    SURPLUS_KEY = auto()
    PARAM = auto()


@dataclass(frozen=True)
class Difference:
    """Something stored that the files do not give. Whether it contradicts them depends on what else is known."""

    kind: Kind
    text: str


@dataclass(frozen=True, eq=False)
class Comparison:
    new_points: Metrics
    new_params: Mapping[str, str]
    last_step: int | None = None  # Of the stored points.
    differences: tuple[Difference, ...] = ()
    reshaped: bool = False  # The points are not those that the run was written from.


def compare(
    content: Content, stored_tags: Mapping[str, str], history: Metrics | None, params: Mapping[str, str] | None
) -> Comparison:
    """Compare with a run. Its history or params are None where the completion mark vouches for them."""
    differences: list[Difference] = []
    mark = bookkeeping.mark_of(stored_tags)
    if history is None:
        last = (mark or Mark()).until
        new_points = content.series if last is None else after(content.series, last)
    else:
        last = last_step(history)
        new_points = _lacking(content.series, history)
        differences += point_differences(content, stored_tags, history)
    params = content.params if params is None else params
    differences += (
        Difference(Kind.PARAM, f"param {key} is {params[key]!r} on the server and {value!r} in the files")
        for key, value in content.params.items()
        if params.get(key, value) != value
    )
    new_params = {key: value for key, value in content.params.items() if key not in params}
    reshaped = history is not None and not vouches_for_points(mark, content)
    return Comparison(new_points, new_params, last, tuple(differences), reshaped)


def point_differences(content: Content, stored_tags: Mapping[str, str], history: Metrics) -> Iterator[Difference]:
    rounding = content.rounding | bookkeeping.rounding_of(stored_tags)
    both_timed = content.times_logged and stored_tags.get(tags.TIME_SOURCE) != tags.ESTIMATED
    for key, stored in history.items():
        given, same_value, same_time = _match(key, stored, content.series.get(key), rounding)
        abandoned = np.zeros(len(stored), bool)
        for series in content.abandoned:
            abandoned |= _match(key, stored, series.get(key), rounding)[1]
        abandoned &= ~(same_value & (same_time | (not both_timed)))
        wrong = given & ~same_value & ~abandoned
        found = {
            Kind.VALUE if wrong[:-1].any() else Kind.LATEST_VALUE: (wrong, "another value than the files give"),
            Kind.ABANDONED: (abandoned, "a point that a resume abandoned"),
            Kind.REPEATED: (np.append(False, stored.steps[1:] == stored.steps[:-1]), "a second point"),
            Kind.TIME: (same_value & ~same_time & ~abandoned & both_timed, "another time than the files give"),
            Kind.SURPLUS_POINT if key in content.series else Kind.SURPLUS_KEY: (~given & ~abandoned, "an extra point"),
        }
        for kind, (where, what) in found.items():
            if where.any():
                yield Difference(kind, _describe(key, stored[where], what, content.series.get(key), kind))


def vouches_for_points(mark: Mark | None, content: Content) -> bool:
    """Whether the run accounts for all of the points up to some step, and holds none after it."""
    return mark is not None and (mark.until is None or mark.points == points_digest(content, mark.until))


def _lacking(series: Metrics, history: Metrics) -> Metrics:
    lacking = {
        key: points[~np.isin(points.steps, history[key].steps)] if key in history else points
        for key, points in series.items()
    }
    return {key: points for key, points in lacking.items() if len(points)}


def _match(key: str, stored: Series, wanted: Series | None, rounding: Rounding) -> tuple[Mask, Mask, Mask]:
    """For each stored point: whether the other series has its step, its value, and its time."""
    if wanted is None:
        nowhere = np.zeros(len(stored), bool)
        return nowhere, nowhere, nowhere
    nearest = wanted[np.minimum(wanted.steps.searchsorted(stored.steps), len(wanted) - 1)]
    given = nearest.steps == stored.steps
    same_value = rounding.agree(key, _as_stored(stored.values), _as_stored(nearest.values))
    return given, given & same_value, given & (nearest.times == stored.times)


def _as_stored(values: Floats) -> Floats:
    return values.clip(-sys.float_info.max, sys.float_info.max)  # MLflow keeps infinity as the largest number.


def _describe(key: str, points: Series, what: str, wanted: Series | None, kind: Kind) -> str:
    step, value = int(points.steps[0]), float(points.values[0])
    instead = f", not {wanted.at(step)!r}" if wanted and kind in (Kind.VALUE, Kind.LATEST_VALUE) else ""
    more = f", and likewise at {len(points) - 1:,} more, up to {points.steps[-1]}" if len(points) > 1 else ""
    return f"{key} has {what} at step {step} ({value!r}{instead}){more}"
