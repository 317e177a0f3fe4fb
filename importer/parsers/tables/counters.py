"""Which column counts a table's progress, and the step of each row."""

import re
from dataclasses import dataclass

import numpy as np

from importer.errors import NotASourceError
from importer.model import Integers, Mask
from importer.parsers import restarts, rows, vocabulary
from importer.parsers.rows import NO_STEP
from importer.parsers.tables.table import TOTALS, Table

_OUT_OF = re.compile(r"\s*(\d{1,18})\s*/\s*(\d{1,18})\s*")
_UNIX_TIME = 10**8  # An `epoch` past this is a date.


@dataclass(frozen=True, slots=True, eq=False)
class Counter:
    name: str
    steps: Integers  # NO_STEP where a row has none.
    totals: Integers | None = None
    counts_epochs: bool = False
    estimated: bool = False


def choose(table: Table) -> Counter:
    """The global step, else the epoch. A column that stands still, such as a planned total, comes last,
    and one that only a few closing rows have is passed over.
    """
    counters = [_counter(table, name) for name in table.find(vocabulary.STEPS + vocabulary.EPOCHS)]
    counted = [(counter, counter.steps[counter.steps != NO_STEP]) for counter in counters]
    usable = [(counter, steps) for counter, steps in counted if len(steps) and not _are_dates(counter, steps)]
    most = max((len(steps) for counter, steps in usable if not counter.counts_epochs), default=0)
    usable = [(counter, steps) for counter, steps in usable if counter.counts_epochs or 4 * len(steps) > most]
    if not usable:
        raise NotASourceError("is a table without a step or epoch column")
    return next((counter for counter, steps in usable if steps.min() < steps.max()), usable[0][0])


def completed_epochs(table: Table, counter: Counter, training: Mask) -> Integers | None:
    """For each row, where the counter begins again in every epoch. Else None."""
    names = table.find(("epoch",))
    if not names or counter.counts_epochs:
        return None
    epochs = _counter(table, names[0])
    counted = training & (epochs.steps != NO_STEP) & (counter.steps != NO_STEP)
    epoch, step = epochs.steps[counted], counter.steps[counted]
    if epochs.estimated or not len(step) or max(np.abs(epoch).max(), np.abs(step).max()) >= 1 << 30:
        return None
    new_epoch = epoch[1:] > epoch[:-1]
    if new_epoch.any():
        begins_again = 2 * np.count_nonzero(new_epoch & (step[1:] <= step[:-1])) > np.count_nonzero(new_epoch)
    else:  # A resumed launch that has yet to finish an epoch.
        begins_again = epoch[0] > 1 and step[0] <= (restarts.stride(step) or 0)
    return np.maximum(carried_on(epochs.steps, counted) - min(int(epoch.min()), 1), 0) if begins_again else None


def carried_on(column: np.ndarray, known: Mask) -> np.ndarray:
    """Each unknown entry becomes the last known one before it, or else the first."""
    first = int(known.argmax())
    return column[np.maximum.accumulate(np.where(known, np.arange(len(column)), first))]


def _are_dates(counter: Counter, steps: Integers) -> bool:
    return counter.counts_epochs and steps.min() > _UNIX_TIME


def _counter(table: Table, name: str) -> Counter:
    written = table.column(name)
    counts_epochs = vocabulary.plain(name) in vocabulary.EPOCHS
    steps = rows.step_column(written)
    unread = [index for index in np.flatnonzero(steps == NO_STEP).tolist() if written[index] is not None]
    if pairs := [(index, found) for index in unread if (found := _OUT_OF.fullmatch(str(written[index])))]:
        steps, totals = steps.copy(), np.full(len(steps), NO_STEP)
        for index, found in pairs:
            steps[index], totals[index] = int(found[1]), int(found[2])
        return Counter(name, steps, totals, counts_epochs)
    if counts_epochs and len(unread) > max(1, int(np.count_nonzero(steps != NO_STEP)) // 2):
        return Counter(name, _ranks(written), estimated=True)
    total = table.find(TOTALS)
    return Counter(name, steps, rows.step_column(table.column(total[0])) if total else None, counts_epochs)


def _ranks(written: list[object]) -> Integers:
    """MLflow's steps are whole, so fractions of epochs are numbered in order, from 1."""
    fractions = np.array([rows.number(cell) for cell in written], np.float64)
    known = np.isfinite(fractions)
    return np.where(known, np.unique(fractions[known]).searchsorted(fractions) + 1, NO_STEP)
