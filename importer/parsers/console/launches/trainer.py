"""Gathering what a launch shows about the steps of a Trainer's rows."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from importer.model import Floats, Integers, Series, Trace, distinct
from importer.model.unplaced import UNKNOWN, Bar, Role, Unplaced
from importer.parsers.console.knowledge.dialects import TRAINER_QUOTED
from importer.parsers.console.launches import clocks
from importer.parsers.console.launches.record import Record
from importer.parsers.console.launches.tracks import redraws_around
from importer.parsers.console.rows import filled_times
from importer.parsers.console.steps.placing import placed, plan_of
from importer.parsers.console.tape import ELAPSED, MAX_STEP, POSITION, STEP, WIPED, Sign

_FIRST_DRAWS = 3


def with_trainer_rows(trace: Trace, record: Record, earlier_saves: Collection[int]) -> Trace:
    counted, facts = record.counted, record.facts
    rows = record.rows if record.began_training or not record.launch.shows(Sign.INFERENCE) else record.rows[:0]
    roles = counted.roles[rows]
    roles[:1][roles[:1] == Role.TWIN] = Role.TRAINING  # The row that it repeats is another launch's.
    unplaced = Unplaced(
        rows={key: Series(*cells) for key, cells in counted.rows.cells(rows).items()},
        roles=roles,
        known=_known(record, rows, roles),
        ceilings=_ceilings(record, counted.rows.positions[rows]),
        times=filled_times(counted.times[rows]),
        bar=_bar(record),
        interval=facts.count("logging_steps"),
        resumed_from=facts.count("step"),
        asked_from=facts.asked_from,
        restored=any(mark.position < record.began_at for mark in record.marks(Sign.RESTORED)),
    )
    if _had_nothing_to_do(record, rows, unplaced):
        return replace(trace, resumed=True, began_training=False)
    rounding = TRAINER_QUOTED if any(shape.quoted for shape in counted.rows.tables) else trace.rounding
    trace = replace(trace, unplaced=unplaced, rounding=rounding, elapsed=clocks.by_bar(record))
    trace = placed(trace, plan_of(trace.setup, unplaced), saves=earlier_saves)
    return trace if record.began_training else replace(trace, series={}, first_step=None, last_step=None)


def _had_nothing_to_do(record: Record, rows: Integers, unplaced: Unplaced) -> bool:
    """A resume of a finished training closes with a loss of 0, or with its bar at 0. Chains of jobs end in several."""
    closing = unplaced.rows.get("train_loss")
    if not closing or (unplaced.roles == Role.TRAINING).any() or (unplaced.bar and unplaced.bar.reached):
        return False
    drawn = record.bars[POSITION].searchsorted(record.counted.rows.positions[rows[closing.steps[0]]])
    return bool(closing.values[0] == 0 or (drawn and record.bars[STEP][drawn - 1] == 0))


def _known(record: Record, rows: Integers, roles: Integers) -> Integers:
    counted, bars, draws = record.counted, record.bars, record.draws
    stated = counted.steps[rows]
    training = stated[roles == Role.TRAINING]
    counts = (np.diff(training) > 0).all() and not np.isnan(training).any()  # Else it is some other `step`.
    known = np.where(counts & (stated >= 0) & (stated < MAX_STEP), stated, UNKNOWN).astype(np.int64)
    if len(draws):
        single = np.flatnonzero(roles != Role.TWIN)
        redraws = redraws_around(bars, counted.rows.positions[rows[single]])
        # Where an evaluation's bar was redrawn first, the training's is the next.
        own = draws[np.minimum(draws.searchsorted(redraws), len(draws) - 1)]
        found = (redraws >= 0) & (bars[WIPED][own] == bars[WIPED][redraws])
        known[single[found]] = bars[STEP][own[found]]
    return known


def _ceilings(record: Record, rows: Floats) -> Integers:
    positions, steps = record.progress
    if not record.launch.track:
        saves = [mark for mark in record.marks(Sign.SAVE) if "step" in mark.facts]
        positions = np.array([mark.position for mark in saves], np.float64)
        steps = np.array([min(float(mark.facts["step"]), MAX_STEP) for mark in saves])
    return np.append(steps, UNKNOWN)[positions.searchsorted(rows)].astype(np.int64)


def _bar(record: Record) -> Bar | None:
    if not (track := record.launch.track):
        return None
    steps = record.bars[STEP][record.draws].astype(np.int64)
    seconds = record.bars[ELAPSED][record.draws]
    redrawn = ~np.isnan(record.bars[WIPED][record.draws])
    advances = np.flatnonzero(~redrawn & (np.diff(steps, prepend=track.start or 0) > 0))[:_FIRST_DRAWS]
    return Bar(
        track.total,
        track.start,
        first_draws=tuple(zip(steps[advances].tolist(), seconds[advances].tolist(), strict=True)),
        redraws=distinct(steps[redrawn & (steps > (track.start or 0))]),
        reached=int(track.step) if track.moved else None,
        proven=track.proven,
    )
