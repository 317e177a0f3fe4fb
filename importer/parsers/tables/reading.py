"""A table -> the launches that it logs, or the reason why it is no training log."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from posixpath import basename, dirname

import numpy as np

from importer.errors import NotASourceError
from importer.model import File, Integers, Mask, Setup, Source, Trace
from importer.parsers import launches, params, rows, spelling, vocabulary
from importer.parsers.base import ParseOptions
from importer.parsers.launches import Cut, Log
from importer.parsers.rows import NO_STEP, Cells
from importer.parsers.tables import clocks, counters, keys
from importer.parsers.tables.counters import Counter
from importer.parsers.tables.layouts import NAMES_IN_OUTPUT_FOLDERS, Layout, layout_of
from importer.parsers.tables.table import TOTALS, Table
from importer.parsers.vocabulary import plain

_NO_METRIC = "is a table with a step or epoch column, but no loss or other training metric"


@dataclass(frozen=True, slots=True, eq=False)
class _Placed:
    """The metrics of a table, and the step of each row that has one."""

    cells: dict[str, Cells]
    steps: Integers
    epochs: Integers | None


def check_columns(names: Collection[str]) -> None:
    """Refuse a table by its columns alone, before its rows are read."""
    if not any(plain(name) in vocabulary.COUNTERS for name in names):
        raise NotASourceError("is a table without a step or epoch column")
    if sample := next(filter(vocabulary.names_a_sample, names), None):
        raise NotASourceError(f"is a table of samples, as its column `{sample}` shows")
    if not any(vocabulary.could_be_metric(name) or plain(name) in vocabulary.METRIC_VALUES for name in names):
        raise NotASourceError(_NO_METRIC)


def read(file: File, format: str, table: Table, options: ParseOptions) -> Source:
    layout, counter = layout_of(table.names), counters.choose(table)
    time_column, times = clocks.wall_times(table, options.timezone) or (None, None)
    not_metrics = {time_column, layout.clock, None if counter.estimated else counter.name, *table.find(TOTALS)}
    not_metrics |= {name for name in table.find(vocabulary.TIMES) if plain(name) != "time"}
    placed = _place(table, layout, counter, not_metrics)
    _check_is_a_training(table, placed, counter)
    log = Log(
        placed.cells,
        placed.steps,
        times,
        clocks.elapsed(table, layout.clock) if layout.clock in table.names and layout.clock else None,
        placed.epochs,
        tuple(table.headers),
        counter.counts_epochs if layout.one_row_per_step is None else layout.one_row_per_step,
        layout.rounding,
    )
    traces = [_described(cut, table, layout, counter) for run in _runs(table, log) for cut in run]
    if _are_in_no_order(traces):
        raise NotASourceError(f"is a table whose `{counter.name}` column is in no order")
    return Source(file, format, tuple(traces), folder=_folder(file.path), notes=_notes(table, counter))


def _place(table: Table, layout: Layout, counter: Counter, not_metrics: Collection[str | None]) -> _Placed:
    cells = {key: each for key, each in table.cells().items() if key not in not_metrics and not key.startswith("_")}
    cells = keys.from_long_form(table, cells)
    steps, training = counter.steps, counter.steps != NO_STEP
    borrowing = _rows_with_only_an_epoch(table, counter)
    if (phases := keys.phases(table)) is not None:
        cells = keys.by_phase(cells, phases)
        if (trains := training & keys.training_rows(phases)).any():
            borrowing |= training & ~trains & layout.evaluation_counts_batches
            training = trains
    elif layout.evaluation_repeats_keys and (rates := [key for key in cells if key.endswith("lr")]):
        training = np.isin(np.arange(table.length), cells[rates[0]][0])
        cells = keys.apart_from_training(cells, training, "val/")
    elif borrowing.any():
        cells = keys.apart_from_training(cells, ~borrowing, "epoch/")
    placed = (steps != NO_STEP) | borrowing
    spell = spelling.framework_of(cells).spell
    cells = {key: rows.only(each, placed[each[0]]) for key, each in cells.items() if key not in layout.not_metrics}
    return _Placed(
        spelling.respelled(cells, lambda key: layout.renames.get(key) or spell(key)),
        counters.carried_on(steps, (steps != NO_STEP) & ~borrowing),
        counters.completed_epochs(table, counter, training),
    )


def _rows_with_only_an_epoch(table: Table, counter: Counter) -> Mask:
    """Results of an epoch, written between rows that have steps. They belong at the step before them."""
    names = table.find(("epoch",))
    if not names or names[0] == counter.name or (counter.steps != NO_STEP).all():
        return np.zeros(table.length, np.bool_)
    pairs = zip(table.column(counter.name), table.column(names[0]), strict=True)
    return np.array([step is None and epoch is not None for step, epoch in pairs], np.bool_)


def _check_is_a_training(table: Table, placed: _Placed, counter: Counter) -> None:
    if not placed.cells or not _has_metrics(table, placed.cells, counter):
        raise NotASourceError(_NO_METRIC)
    launches.check_not_only_evaluation(placed.cells, placed.steps)
    row_id = next((name for name in table.names if plain(name) in vocabulary.ROW_IDS), None)
    if row_id and placed.epochs is None and 2 * len(np.unique(placed.steps)) <= table.length:
        raise NotASourceError(f"is a table of samples, as its column `{row_id}` shows")


def _has_metrics(table: Table, metrics: Collection[str], counter: Counter) -> bool:
    if any(map(vocabulary.is_metric, metrics)) or list(map(plain, table.names)) == ["walltime", "step", "value"]:
        return True  # The last is a chart downloaded from TensorBoard.
    is_everyday_counter = plain(counter.name) in ("round", "episode", "batch", "steps")
    return not table.has_text() and not is_everyday_counter and any(map(vocabulary.could_be_metric, metrics))


def _are_in_no_order(traces: list[Trace]) -> bool:
    """A column of counts or of best epochs reads as many short launches, which each begin somewhere else."""
    short = [trace for trace in traces if all(len(points) < 4 for points in trace.series.values())]
    return 2 * len(short) > len(traces) and len({trace.first_step for trace in short}) > 3


def _runs(table: Table, log: Log) -> list[list[Cut]]:
    """The launches of each run, where a column such as `fold` names several that take turns."""
    for name in table.find(vocabulary.RUNS):
        labels = table.labels(name)
        distinct = list(dict.fromkeys(labels))
        if "" in distinct or len(distinct) == 1:
            continue
        if 2 * len(distinct) > table.length > len(np.unique(log.steps)) or len(distinct) == table.length > 2:
            raise NotASourceError(f"is a table with a row for each `{name}`, not the log of a training")
        if np.count_nonzero(labels[1:] != labels[:-1]) >= len(distinct):
            launches.check_count(len(distinct))
            return [_run(log, labels == label, name, label) for label in distinct]
    return [launches.cut(log)]


def _run(log: Log, own: Mask, column: str, label: str) -> list[Cut]:
    cells = rows.in_logged_order({key: rows.only(each, own[each[0]]) for key, each in log.cells.items()})
    cuts = launches.cut(replace(log, cells=cells)) if cells else []
    for cut in cuts:
        cut.trace.resumed = bool(cut.trace.resumed)
        cut.trace.setup = Setup({column: label}, run_name=f"{column} {label}")
    return cuts


def _described(cut: Cut, table: Table, layout: Layout, counter: Counter) -> Trace:
    trace = cut.trace
    trace.counts_epochs = counter.counts_epochs
    trace.steps_estimated |= counter.estimated
    if header := table.headers.get(cut.rows.start):
        trace.setup = params.setup_of({**header, **trace.setup.params})
    if counter.totals is not None and not trace.steps_estimated and (total := int(counter.totals[cut.rows].max())) > 0:
        if counter.counts_epochs:
            trace.setup.planned_epochs = total
        else:
            trace.setup.planned_steps = total
    trace.ending = layout.ending(trace)
    return trace


def _notes(table: Table, counter: Counter) -> tuple[str, ...]:
    written = table.column(counter.name)
    odd = [written[row] for row in np.flatnonzero(counter.steps == NO_STEP) if written[row] is not None]
    left_out = [f"rows whose `{counter.name}` is no whole number were left out: {len(odd):,}"] if odd else []
    return (*table.notes, *left_out)


def _folder(path: str) -> str | None:
    folder = dirname(path)
    if basename(folder) == "vis_data":  # mmengine's, inside the folder of one launch.
        return dirname(folder)
    return folder if basename(path) in NAMES_IN_OUTPUT_FOLDERS else None
