"""The rows that a program logged to W&B -> its trace."""

from collections.abc import Sequence

from importer.model import Ending, Trace
from importer.parsers import launches, rows, spelling
from importer.parsers.rows import NO_STEP, Row
from importer.parsers.tables import clocks, counters
from importer.parsers.tables.table import Table

# W&B's own `_step` counts calls. Where a framework logs the global step beside it, that is the training's step.
_STEPS = ("train/global_step", "trainer/global_step", "global_step", "_step")


def add(table: Table, logged: Sequence[Row]) -> None:
    table.add_rows([{key: value for key, value in row.items() if not is_media(value)} for row in logged])


def is_media(value: object) -> bool:
    """An image, table or histogram, whose width and size are no metrics."""
    return isinstance(value, dict) and "_type" in value


def trace_of_rows(logged: Sequence[Row]) -> Trace | None:
    table = Table()
    add(table, logged)
    return next(iter(traces_of(table)), None)


def traces_of(table: Table) -> list[Trace]:
    columns = {name: rows.step_column(table.column(name)) for name in _STEPS if name in table.names}
    counter = next((name for name, steps in columns.items() if (steps != NO_STEP).any()), None)
    framework = spelling.framework_of(table.names)
    cells = {key: each for key, each in table.cells().items() if key != counter and not key.startswith("_")}
    cells = spelling.respelled(cells, framework.spell)
    if counter is None or not cells:
        return []
    _, times = clocks.wall_times(table, None) or (None, None)
    steps = counters.carried_on(columns[counter], columns[counter] != NO_STEP)
    traces = [cut.trace for cut in launches.cut(launches.Log(cells, steps, times))]
    for trace in traces:
        trace.counts_epochs = framework.counts_epochs
        trace.ending = Ending.FINISHED if "train_runtime" in trace.series else Ending.UNTOLD
    return traces
