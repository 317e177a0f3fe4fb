"""Dealing the rows of a stdout out to the launches that only its stderr tells apart.

A requeued job appends to both streams. Where it went on from its last row, nothing in stdout marks the restart.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from importer.model import Ending, Integers, Trace, distinct
from importer.model.unplaced import Bar, Role, Unplaced
from importer.parsers.console.steps.placing import row_steps


def dealt(printed: Sequence[Trace], launches: Sequence[Trace]) -> list[Trace | None] | None:
    """For each of stderr's launches, its part of stdout. None if the two cannot be matched by their steps."""
    trained = [launch for launch in launches if launch.unplaced and (_reached(launch) or launch.began_training)]
    if len(printed) >= len(trained) or len({_total(launch) for launch in trained}) > 1:
        return None
    if not all(trace.unplaced and (trace.unplaced.roles == Role.TRAINING).any() for trace in printed):
        return None
    steps = [_steps_among(printed[0], trained, None)]
    per_epoch = _per_epoch(printed[0], steps[0])
    steps += [_steps_among(trace, trained, per_epoch) for trace in printed[1:]]
    openers = _openers(steps, trained)
    if openers is None:
        return None
    parts: dict[Trace, Trace] = {}
    for trace, at, (first, until) in zip(printed, steps, pairwise([*openers, len(trained)]), strict=True):
        sharers = trained[first:until]
        # What a later launch went back behind was lost in a buffer, or stdout would show the restart.
        bases = np.minimum.accumulate([_base(launch) for launch in sharers[:0:-1]])[::-1]
        edges = [0, *np.maximum.accumulate(at).searchsorted(bases, "right").tolist(), len(at)]
        parts |= {
            launch: _part(trace, low, high)
            for launch, (low, high) in zip(sharers, pairwise(edges), strict=True)
            if low < high
        }
    return [parts.get(launch) for launch in launches]


def _steps_among(trace: Trace, launches: Sequence[Trace], per_epoch: float | None) -> Integers:
    """The rows' steps, as if one launch had drawn all of the bars."""
    assert trace.unplaced
    bars = [bar for launch in launches if (bar := _bar(launch))]
    bar = None
    if bars:
        redraws = distinct(np.concatenate([each.redraws for each in bars]))
        bar = Bar(bars[0].total, None, (), redraws, max(each.reached or 0 for each in bars) or None)
    return row_steps(replace(trace.unplaced, bar=bar), launches[0].setup, per_epoch)


def _per_epoch(trace: Trace, steps: Integers) -> float | None:
    """As the first rows show it, which alone are sure to begin where the bars do."""
    epochs = trace.unplaced.rows.get("epoch") if trace.unplaced else None
    return float(steps[epochs.steps[-1]] / epochs.values[-1]) if epochs and epochs.values[-1] > 0 else None


def _openers(steps: Sequence[Integers], launches: Sequence[Trace]) -> list[int] | None:
    """For each stretch of rows, the launch that printed its first."""
    openers = [0]
    for before, stretch in pairwise(steps):
        indices = range(openers[-1], len(launches))
        closer = next((at for at in indices if (_reached(launches[at]) or np.inf) >= before[-1]), openers[-1])
        fitting = [at for at in range(closer + 1, len(launches)) if _base(launches[at]) <= stretch[0]]
        if not fitting:
            return None
        openers.append(max(fitting, key=lambda at: _base(launches[at])))
    return openers


def _part(trace: Trace, low: int, high: int) -> Trace:
    whole = trace.unplaced
    assert whole
    cut = {key: points.after(low - 1).until(high - 1) for key, points in whole.rows.items()}
    unplaced = Unplaced(
        {key: replace(points, steps=points.steps - low) for key, points in cut.items() if len(points)},
        whole.roles[low:high],
        whole.known[low:high],
        whole.ceilings[low:high],
        None if whole.times is None else whole.times[low:high],
        interval=whole.interval,
    )
    if high < len(whole.roles):
        return Trace(rounding=trace.rounding, unplaced=unplaced, setup=trace.setup, ending=Ending.OPEN)
    own = {key: points for key, points in trace.series.items() if key not in whole.rows}
    return replace(trace, series=own, unplaced=unplaced, started=None if low else trace.started, elapsed=None)


def _bar(launch: Trace) -> Bar | None:
    return launch.unplaced.bar if launch.unplaced else None


def _reached(launch: Trace) -> int | None:
    return bar.reached if (bar := _bar(launch)) else None


def _total(launch: Trace) -> int | None:
    return bar.total if (bar := _bar(launch)) else launch.setup.planned_steps


def _base(launch: Trace) -> int:
    """The step that it went on from."""
    bar = _bar(launch)
    late = bar.first_draws[0][0] - 1 if bar and bar.first_draws and launch.resumed is None else 0
    return launch.resumed_from or late
