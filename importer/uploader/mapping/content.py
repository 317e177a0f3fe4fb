"""The points and params that the files give a run, and the digests by which a completion mark vouches for them."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field

from importer.model import EXACT, Metrics, Rounding, loss_key
from importer.uploader.mapping import spelling


@dataclass(frozen=True, eq=False)
class Content:
    """What the files give a run, in MLflow's spelling."""

    series: Metrics = field(default_factory=dict)
    params: Mapping[str, str] = field(default_factory=dict)
    rounding: Rounding = EXACT
    times_logged: bool = False
    abandoned: tuple[Metrics, ...] = ()  # What each launch logged in vain.


def points_digest(content: Content, last: int) -> str:
    hashed = hashlib.sha256()
    for key, points in sorted(until(content.series, last).items()):
        hashed.update(f"{key}\0{len(points)}\0".encode())
        for column in (points.steps, points.values, points.times if content.times_logged else None):
            if column is not None:
                hashed.update(column.tobytes())
    return hashed.hexdigest()[:16]


def params_digest(params: Mapping[str, str]) -> str:
    return spelling.digest("\0".join(map("\0".join, sorted(params.items()))))


def curve_key(series: Metrics) -> str | None:
    """The series by which a training is recognised: its loss, or else its longest."""
    return loss_key(series) or max(series, key=lambda key: len(series[key]), default=None)


def last_step(series: Metrics) -> int | None:
    return max((int(points.steps[-1]) for points in series.values()), default=None)


def count(series: Metrics) -> int:
    return sum(map(len, series.values()))


def until(series: Metrics, step: int) -> Metrics:
    return {key: kept for key, points in series.items() if len(kept := points.until(step))}


def after(series: Metrics, step: int) -> Metrics:
    return {key: kept for key, points in series.items() if len(kept := points.after(step))}
