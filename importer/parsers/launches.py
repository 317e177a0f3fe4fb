"""Cutting what one file logged into a trace per launch. Every format of rows or events passes through here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from importer.errors import NotASourceError
from importer.model import EXACT, Floats, Integers, Mask, Rounding, Series, Trace
from importer.parsers import restarts, vocabulary
from importer.parsers.base import MAX_LAUNCHES
from importer.parsers.rows import Cells, series_of

_EPOCH = 1 << 32  # Stands in for the length of an epoch until that is known.
_LEADS_TRIED = 8


@dataclass(frozen=True, slots=True, eq=False)
class Log:
    """Rows in the order written. Each array has an entry per row, and every row that has cells has a step."""

    cells: Mapping[str, Cells]
    steps: Integers
    times: Integers | None = None
    clock: Floats | None = None  # Seconds since the row's launch began.
    epochs: Integers | None = None  # Completed ones, given where the steps begin again in each epoch.
    headers: Sequence[int] = ()  # Rows that follow what a program writes as it starts.
    one_row_per_step: bool = False
    rounding: Rounding = EXACT


@dataclass(frozen=True, slots=True, eq=False)
class Cut:
    """A launch, and the rows that it wrote."""

    rows: slice
    trace: Trace


@dataclass(frozen=True, slots=True)
class _Start:
    row: int
    lead_row: int  # Its first row with the lead key.
    fresh: bool


def cut(log: Log) -> list[Cut]:
    """The first launch is left for other files to explain. Each later one is marked as fresh or resumed."""
    order = log.steps if log.epochs is None else log.epochs * _EPOCH + log.steps
    lead, starts = _lead_and_starts(log, order)
    on_axis = _rows_on_axis(log, order, lead) if len(starts) > 1 else None
    if on_axis is not None:
        starts = _with_early_rows(log, order, lead, on_axis, starts)
    steps = log.steps if log.epochs is None else _counted_through(log, log.epochs, lead, starts)
    cuts: list[Cut] = []
    began = 0
    for start, end in zip(starts, [*(each.row for each in starts[1:]), len(steps)], strict=True):
        trace = _trace(log, steps, slice(start.row, end))
        if on_axis is not None and cuts:
            trace.resumed = not start.fresh
            if start.fresh:
                began = start.row
            else:
                opening = slice(start.row, start.lead_row + 1)
                first = steps[opening][on_axis[opening]].min()
                earlier = steps[began : start.row][on_axis[began : start.row]]
                later = steps[lead[lead.searchsorted(start.row) : lead.searchsorted(end)]]
                trace.resumed_from = _checkpoint_step(earlier, int(first), later)
        cuts.append(Cut(slice(start.row, end), trace))
    return cuts


def check_count(launches: int) -> None:
    if launches > MAX_LAUNCHES:
        raise NotASourceError(f"starts over more than {MAX_LAUNCHES:,} times, the limit for one file; split it")


def check_not_only_evaluation(cells: Mapping[str, Cells], steps: Integers) -> None:
    """Lightning's `test()` and its like log to a folder of their own."""
    keys = [key for key in cells if key != "epoch"]
    if keys and steps.min() == steps.max() and all(map(vocabulary.is_evaluation, keys)):
        raise NotASourceError("holds one evaluation, and no training")


def _lead_and_starts(log: Log, order: Integers) -> tuple[Integers, list[_Start]]:
    """The rows of the key that best shows progress, which is the training loss where there is one."""

    def merit(key: str) -> tuple[bool, bool, bool, int]:
        steps = order[log.cells[key][0]]
        training = not vocabulary.is_evaluation(key)
        return bool(steps.min() < steps.max()), training and vocabulary.is_loss(key), training, len(steps)

    for key in sorted(log.cells, key=merit, reverse=True)[:_LEADS_TRIED]:
        lead = log.cells[key][0]
        starts = _starts(log, order, lead)
        if not _counts_batches(log, order, starts):
            return lead, starts
    return lead, starts[:1]


def _starts(log: Log, order: Integers, lead: Integers) -> list[_Start]:
    steps = order[lead]
    positions = set(restarts.find(steps, None if log.clock is None else log.clock[lead], log.one_row_per_step))
    positions.update(lead.searchsorted(log.headers).tolist())
    bounds = sorted(positions | {0, len(lead)})
    check_count(len(bounds) - 1)
    starts, began = [_Start(0, int(lead[0]), True)], 0
    for position, end in pairwise(bounds[1:]):
        goes_back = steps[position] <= steps[position - 1]
        fresh = bool(goes_back and restarts.is_fresh_start(steps[began:position], steps[position:end]))
        began = position if fresh else began
        starts.append(_Start(int(lead[position]), int(lead[position]), fresh))
    return starts


def _counts_batches(log: Log, order: Integers, starts: Sequence[_Start]) -> bool:
    """Whether the fresh starts are only new epochs: another key is logged between them, and climbs right through."""
    fresh = [start.row for start in starts if start.fresh]
    if len(fresh) < 3:
        return False
    return any(
        len(np.unique(np.searchsorted(fresh, rows, "right"))) >= max(3, len(fresh) - 1)
        and bool((order[rows][1:] > order[rows][:-1]).all())
        for rows, _ in log.cells.values()
    )


def _rows_on_axis(log: Log, order: Integers, lead: Integers) -> Mask:
    """Rows that count as the lead key does. Those that count epochs beside its iterations are always behind it."""
    reached = order[lead[np.maximum(lead.searchsorted(np.arange(len(order)), "right") - 1, 0)]]
    on_axis = np.zeros(len(order), np.bool_)
    for rows, _ in log.cells.values():
        if 2 * np.count_nonzero(order[rows] >= reached[rows]) > len(rows):
            on_axis[rows] = True
    return on_axis


def _with_early_rows(log: Log, order: Integers, lead: Integers, on_axis: Mask, starts: list[_Start]) -> list[_Start]:
    """A launch may log other keys before its first loss."""
    goes_back = np.zeros(len(order), np.bool_)
    for rows, _ in log.cells.values():
        goes_back[rows[1:][order[rows][1:] < order[rows][:-1]]] = True
    moved = starts[:1]
    for start in starts[1:]:
        between = np.arange(lead[lead.searchsorted(start.row) - 1] + 1, start.row)
        early = between[goes_back[between] & on_axis[between] & (order[between] <= order[start.row])]
        moved.append(_Start(int(early[0]), start.lead_row, start.fresh) if len(early) else start)
    return moved


def _counted_through(log: Log, epochs: Integers, lead: Integers, starts: Sequence[_Start]) -> Integers:
    """Steps that go on over epochs. No row gives an epoch's length, so its last logged step stands in for it."""
    steps = log.steps.copy()
    for first, end in pairwise([*(start.row for start in starts if start.fresh), len(steps)]):
        within = log.steps[lead[(lead >= first) & (lead < end)]]
        length = int(within.max()) + ((restarts.stride(within) or 1) if within.min() == 0 else 0)
        steps[first:end] += epochs[first:end] * length
    return steps


def _checkpoint_step(earlier: Integers, first: int, later: Integers) -> int:
    """One logging interval before a resumed launch's first step, or the last step logged since then."""
    before = first - (restarts.stride(later) or restarts.stride(earlier) or 1)
    return max(before, int(earlier[earlier < first].max(initial=0)))


def _trace(log: Log, steps: Integers, within: slice) -> Trace:
    cells = {}
    for key, (rows, values) in log.cells.items():
        first, end = rows.searchsorted((within.start, within.stop))
        cells[key] = rows[first:end], values[first:end]
    trace = Trace(series_of(cells, steps, log.times), log.rounding, steps_estimated=log.epochs is not None)
    if log.times is not None:
        trace.started, trace.ended = int(log.times[within].min()), int(log.times[within].max())
    elif log.clock is not None:
        trace.elapsed = Series.of(steps[within], log.clock[within])
    return trace
