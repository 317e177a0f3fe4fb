"""A Trainer's trace with its rows at their steps, by the evidence in hand."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from importer.model import Integers, Series, Setup, Trace, distinct
from importer.model.unplaced import Role, Unplaced
from importer.parsers.console.rows import series_at
from importer.parsers.console.steps.evaluations import all_steps
from importer.parsers.console.steps.evidence import Evidence, Plan
from importer.parsers.console.steps.resumes import resume
from importer.parsers.rows import number, whole_number

_COUNTERS = ("step", "global_step")


def plan_of(setup: Setup, unplaced: Unplaced) -> Plan:
    params = setup.params
    by_steps = params.get("logging_strategy", "steps") == "steps"
    evaluates = params.get("eval_strategy", params.get("evaluation_strategy")) == "steps"
    return Plan(
        total=setup.planned_steps,
        epochs=setup.planned_epochs or _planned_epochs(params),
        interval=(_interval(params.get("logging_steps"), setup) or unplaced.interval) if by_steps else None,
        eval_interval=_interval(params.get("eval_steps"), setup) if evaluates else None,
    )


def row_steps(unplaced: Unplaced, setup: Setup, per_epoch: float | None) -> Integers:
    plan = replace(plan_of(setup, unplaced), per_epoch=per_epoch)
    return all_steps(Evidence(unplaced, plan, unplaced.known))[0]


def placed(trace: Trace, plan: Plan, known: Integers | None = None, saves: Collection[int] = ()) -> Trace:
    unplaced = trace.unplaced
    assert unplaced
    steps, vouched = all_steps(Evidence(unplaced, plan, unplaced.known if known is None else known))
    cells = {key: (points.steps, points.values) for key, points in unplaced.rows.items() if key not in _COUNTERS}
    own = {key: points for key, points in trace.series.items() if key not in unplaced.rows}
    resumed, resumed_from = resume(unplaced, distinct(steps[unplaced.roles == Role.TRAINING]), saves)
    steps = np.maximum(steps, resumed_from or 0)  # It evaluates its checkpoint while the bar still stands at 0.
    bar = unplaced.bar if unplaced.bar and unplaced.bar.proven else None
    shown = [step for step, _ in bar.first_draws] + ([bar.reached] if bar.reached else []) if bar else []
    shown += (save.step for save in trace.saves)
    return replace(
        trace,
        series=series_at(cells, steps, unplaced.times) | own,
        steps_estimated=not vouched,
        first_step=min(shown, default=None),
        last_step=max(shown, default=None),
        resumed=resumed,
        resumed_from=resumed_from,
        resumed_checkpoint=trace.resumed_checkpoint if resumed else None,
        elapsed=trace.elapsed if bar else _timed(unplaced, steps, resumed_from),
    )


def _timed(unplaced: Unplaced, steps: Integers, resumed_from: int | None) -> Series | None:
    """Without a bar, only the summary tells how long it took."""
    runtime = unplaced.rows.get("train_runtime")
    if not runtime or not 0 <= runtime.values[0] < 1e9:
        return None
    return Series.of([resumed_from or 0, steps[runtime.steps[0]]], [0, runtime.values[0]])


def _planned_epochs(params: Mapping[str, str]) -> float | None:
    """`max_steps` overrides them."""
    epochs = number(params.get("num_train_epochs"))
    return epochs if epochs and 0 < epochs < 1e6 and (number(params.get("max_steps")) or 0) <= 0 else None


def _interval(written: str | None, setup: Setup) -> int | None:
    """A fraction is a share of all steps."""
    value = number(written)
    if value and 0 < value < 1:
        return int(np.ceil(value * setup.planned_steps)) if setup.planned_steps else None
    return steps if (steps := whole_number(value)) and 0 < steps < 10**9 else None
