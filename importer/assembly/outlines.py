"""The few facts about a trace that grouping needs at hand, so that its series can stay on disk."""

from dataclasses import dataclass

import numpy as np

from importer.model import Floats, Metrics, Trace, loss_key

_SAMPLE = 12


@dataclass(frozen=True, slots=True, eq=False)
class Outline:
    keys: frozenset[str]
    lead: str | None
    opening: Floats  # The lead's first values.
    start: int | None  # The first step that it ran, as far as it shows.
    last: int | None
    interval: int  # Between the lead's points; 0 if unknown.
    first_logged: int | None  # The step of the lead's first point.
    started: int | None
    ended: int | None

    @property
    def starts_late(self) -> bool:
        """Whether a launch from step 0 would have shown itself earlier."""
        return self.start is not None and self.start > max(self.interval, 1)


def lead_key(series: Metrics) -> str | None:
    """The key that says most about which training this is."""
    return loss_key(series) or max(series, key=lambda key: (key != "epoch", len(series[key])), default=None)


def outline_of(trace: Trace) -> Outline:
    series = dict(trace.series)
    lead = lead_key(series)
    if lead is None:
        return Outline(
            frozenset(), None, np.empty(0), trace.first_step, trace.last_step, 0, None, trace.started, trace.ended
        )
    steps = series[lead].steps
    regular = steps if len(steps) > 1 else max((points.steps for points in series.values()), key=len)
    gaps = sorted(np.diff(regular[:_SAMPLE]).tolist())
    interval = gaps[len(gaps) // 2] if gaps else 0
    times = [int(points.times[end]) for points in series.values() if points.times is not None for end in (0, -1)]
    times += [time for time in (trace.started, trace.ended) if time is not None]
    return Outline(
        frozenset(series),
        lead,
        series[lead].values[:_SAMPLE].copy(),
        _start(trace, [int(points.steps[0]) for points in series.values()], int(regular[0]), interval),
        trace.last_step,
        interval,
        int(steps[0]),
        min(times, default=None),
        max(times, default=None),
    )


def _start(trace: Trace, firsts: list[int], lead_first: int, interval: int) -> int:
    if trace.first_step is not None and trace.first_step < min(firsts):
        return trace.first_step
    # A resumed launch may write its settings, or an epoch's figures, at a step far below its own.
    return min(first for first in firsts if not interval or first >= lead_first - interval)
