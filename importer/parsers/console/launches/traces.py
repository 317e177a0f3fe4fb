"""One launch of a log -> its trace."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from importer.model import Integers, Save, Trace
from importer.parsers.console.knowledge.dialects import TRAINER
from importer.parsers.console.launches import clocks
from importer.parsers.console.launches.endings import ended
from importer.parsers.console.launches.record import Record
from importer.parsers.console.launches.trainer import with_trainer_rows
from importer.parsers.console.rows import filled_times, series_at
from importer.parsers.console.tape import MAX_STEP, Sign
from importer.parsers.rows import Cells, number


def trace_of(record: Record, path: str, earlier_saves: Collection[int]) -> Trace:
    started, stopped = clocks.period(record)
    trace = Trace(
        rounding=record.counted.dialect.rounding,
        counts_epochs=record.counted.dialect.counts_epochs,
        setup=record.facts.setup(record.total, path, record.by_trainer),
        began_training=record.began_training,
        resumed_checkpoint=record.facts.checkpoint,
        started=started,
        ended=stopped,
        saves=_saves(record),
        results=_results(record),
        rank_memory=_memory(record),
    )
    trace = with_trainer_rows(trace, record, earlier_saves) if record.by_trainer else _with_counted_rows(trace, record)
    return ended(trace, record, path)


def _with_counted_rows(trace: Trace, record: Record) -> Trace:
    counted = record.counted
    rows = record.rows[:0] if counted.dialect is TRAINER else record.rows
    cells = counted.rows.cells(rows)
    cells |= {key: _without_placeholders(cells[key]) for key in counted.dialect.placeholders if key in cells}
    steps = counted.steps[rows].astype(np.int64)
    times = filled_times(counted.times[rows], counted.training[rows])
    resumed, resumed_from = _resume(record, steps)
    return replace(
        trace,
        series=series_at(cells, steps, times),
        resumed=resumed,
        resumed_from=resumed_from,
        elapsed=clocks.by_pace(record, cells, steps, resumed_from) if times is None and len(rows) else None,
    )


def _without_placeholders(cells: Cells) -> Cells:
    rows, values = cells
    real = (values >= 0) | (values != np.floor(values))
    return rows[real], values[real]


def _resume(record: Record, steps: Integers) -> tuple[bool | None, int | None]:
    if (first := record.facts.count("first")) is not None:
        return first > 1, first - 1 if first > 1 else None
    counted = np.unique(steps[:64]).tolist()
    if record.launch.shows(Sign.RESUME):  # nanoGPT names no step, and logs that of its checkpoint again.
        return True, record.facts.count("step") or next(iter(counted), None) or None
    interval = counted[1] - counted[0] if len(counted) > 1 else 1
    return (False if record.launch.shows(Sign.FRESH) or (counted and counted[0] <= interval) else None), None


def _saves(record: Record) -> tuple[Save, ...]:
    """A save that names no step is of the last step shown. After the finish, it is of the final model."""
    positions, steps = record.progress
    counts_steps = record.launch.track or record.counted.dialect is not TRAINER
    saves: dict[int, Save] = {}
    for mark in record.marks(Sign.SAVE):
        shown = int(positions.searchsorted(mark.position))
        if "step" in mark.facts:
            step = min(int(mark.facts["step"]), MAX_STEP)
            saves[step] = Save(step, record.facts.checkpoint_in(mark.facts), mark.time)
        elif counts_steps and shown and steps[shown - 1] and mark.position < (record.finished_at or np.inf):
            saves.setdefault(int(steps[shown - 1]), Save(int(steps[shown - 1]), None, mark.time))
    return tuple(saves.values())


def _results(record: Record) -> dict[str, float]:
    written = {key: number(text) for mark in record.marks(Sign.RESULTS) for key, text in mark.params.items()}
    return {key: value for key, value in written.items() if value is not None}


def _memory(record: Record) -> tuple[dict[str, float], ...]:
    rows = ({**mark.facts, **mark.params} for mark in record.marks(Sign.MEMORY))
    by_rank = {int(row["rank"]): {key: float(value) for key, value in row.items()} for row in rows}
    return tuple(by_rank[rank] for rank in sorted(by_rank))
