"""Placing a Trainer's printed rows with the help of its state and its arguments."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from importer.assembly.saving import epoch_saves, steps_per_epoch
from importer.model import Integers, Metrics, Rounding, Setup, Trace, distinct
from importer.model.unplaced import UNKNOWN, Role
from importer.parsers.console.steps.evidence import Plan
from importer.parsers.console.steps.placing import placed, plan_of
from importer.parsers.rows import whole_number

_TRIES = 16  # Places at which a first row may fit: a diverged run repeats its values.
_BARELY_ROUNDED = Rounding(absolute=5e-5)  # Version 4 prints some values to four decimals.


def place(trace: Trace, history: Trace | None, setup: Setup) -> Trace:
    """The trace with better steps, where the state that repeats its values or the training's settings give them."""
    unplaced = trace.unplaced
    if not unplaced or not trace.began_training:
        return trace
    own = trace.setup
    merged = replace(
        own,
        params=setup.params | own.params,
        planned_steps=own.planned_steps or setup.planned_steps,
        planned_epochs=own.planned_epochs or setup.planned_epochs,
    )
    plan = plan_of(merged, unplaced)
    known = unplaced.known.copy()
    saves = {trace.resumed_from}
    if history:
        plan = _with_history(plan, history.series)
        saves |= {*(save.step for save in history.saves), *epoch_saves(merged.params, history.series)}
        if (known == UNKNOWN).any():
            for rows, steps in _matches(unplaced.rows, history.series, trace.rounding | history.rounding):
                known[rows] = np.where(known[rows] == UNKNOWN, steps, known[rows])
            known[unplaced.roles == Role.TWIN] = UNKNOWN
    if (every := whole_number(merged.params.get("save_steps"))) and every > 0 and trace.first_step:
        saves.add((trace.first_step - 1) // every * every)
    return placed(trace, plan, known, [step for step in saves if step])


def _with_history(plan: Plan, history: Metrics) -> Plan:
    plan, losses = replace(plan, per_epoch=steps_per_epoch(history)), history.get("loss")
    if losses and len(gaps := distinct(np.diff(losses.after(1).steps))) == 1:
        plan = replace(plan, interval=int(gaps[0]))
    return plan


def _matches(rows: Metrics, history: Metrics, rounding: Rounding) -> Iterator[tuple[Integers, Integers]]:
    """For the training's rows, each evaluation set's and the summary: the rows that the state repeats, and where."""
    for lead in (key for key in rows if key in history and (key == "loss" or key.endswith("_runtime"))):
        ours, theirs = rows[lead], history[lead]
        starts = np.flatnonzero(rounding.agree(lead, ours.values[:1], theirs.values))
        best = ours.steps[:0], theirs.steps[:0]
        for start in starts[_agree(rows, history, np.full(len(starts), ours.steps[0]), theirs.steps[starts], rounding)][
            :_TRIES
        ]:
            steps = theirs.steps[start : start + len(ours)]
            agreeing = _agree(rows, history, ours.steps[: len(steps)], steps, rounding)
            count = len(steps) if agreeing.all() else int(agreeing.argmin())
            if count > len(best[0]):
                best = ours.steps[:count], steps[:count]
        yield best


def _agree(rows: Metrics, history: Metrics, numbers: Integers, steps: Integers, rounding: Rounding) -> np.ndarray:
    """Whether each row agrees with the state at a step, in every key that both have there."""
    agreeing = np.ones(len(numbers), np.bool_)
    for key in rows.keys() & history.keys():
        ours, theirs = rows[key], history[key]
        here = np.minimum(ours.steps.searchsorted(numbers), len(ours) - 1)
        there = np.minimum(theirs.steps.searchsorted(steps), len(theirs) - 1)
        both = (ours.steps[here] == numbers) & (theirs.steps[there] == steps)
        within = rounding if key == "learning_rate" else rounding | _BARELY_ROUNDED
        agreeing &= ~both | within.agree(key, ours.values[here], theirs.values[there])
    return agreeing
