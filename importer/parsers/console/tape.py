"""The little that matters of a log, in the order of the file: rows of numbers, bars, and marks.

Scanning only appends to a tape and judges nothing, so a tape can be cut at a bookmark and carried on later.
"""

from __future__ import annotations

from array import array
from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from importer.model import Cause, Failure, Floats

MAX_STEP = 10**15  # A tape holds steps as floats, which are exact up to here.

# Columns that say something about a row, as opposed to the values in it. No key of a log starts with a line end.
POSITION, STEP, TOTAL, TIME, WRITER = "\nposition", "\nstep", "\ntotal", "\ntime", "\nwriter"
SECONDS = "\nseconds"  # That one step took.
BATCHES = "\nbatches"  # In the bar that a row closes.
ELAPSED = "\nelapsed"  # Seconds since the bar opened.
KIND = "\nkind"
WIPED = "\nwiped"  # Where a bar was wiped, if this is its redraw.


class Sign(Enum):
    """What a line can tell."""

    SHELL = auto()
    COMMAND = auto()
    ARGUMENTS = auto()
    BANNER = auto()
    RESUME = auto()
    RESTORED = auto()  # Weights came from a checkpoint, which is a resume only before the first step.
    FRESH = auto()
    FACT = auto()
    PARAMS = auto()
    TRAINING = auto()  # Only a training prints it.
    INFERENCE = auto()
    FRAMEWORK = auto()  # Only a program that uses a model prints it.
    SAVE = auto()
    MEMORY = auto()
    RESULTS = auto()
    FINISH = auto()
    ERROR = auto()
    CLOCK = auto()


STARTS = (Sign.SHELL, Sign.COMMAND, Sign.ARGUMENTS, Sign.BANNER)
"""In the order in which they come at the start of a launch."""


@dataclass(frozen=True, slots=True)
class Mark:
    position: int
    sign: Sign
    facts: Mapping[str, str] = field(default_factory=dict)
    params: Mapping[str, str] = field(default_factory=dict)
    time: int | None = None
    error: Error | None = None


class Weight(Enum):
    """How much an error line says about why a launch ended."""

    ROOT = auto()
    RAISED = auto()  # An exception of no known kind, which counts only at the end of a traceback.
    SYMPTOM = auto()  # What the other ranks see when one has died.
    SIGNAL = auto()  # It was stopped, and this line does not say why.
    CANCEL = auto()  # The same, said by the scheduler.
    WRAPPER = auto()  # Something failed, and a launcher says so.
    OPENING = auto()  # A traceback begins.
    CHAINED = auto()  # The exception before it was handled, and led to the next.
    HARMLESS = auto()  # The traceback after it ends nothing.


class Error(NamedTuple):
    weight: Weight
    failure: Failure

    @property
    def is_notice(self) -> bool:
        """The scheduler ends the job after a while, whatever the program does."""
        return self.weight is Weight.CANCEL or self.failure.cause in (Cause.TIMEOUT, Cause.PREEMPTED)


class Shape(NamedTuple):
    """Rows of one shape come from one kind of line, and have the same columns."""

    dialect: str
    line: int
    columns: tuple[str, ...]
    quoted: bool = False

    @property
    def keys(self) -> list[str]:
        """The columns that hold metrics."""
        return [name for name in self.columns if not name.startswith("\n")]


class Table:
    """Columns of one length that grow in place, by ascending position."""

    def __init__(self) -> None:
        self._columns: dict[str, array[float]] = {}

    def extend(self, columns: Mapping[str, ArrayLike]) -> None:
        for name, values in columns.items():
            self._columns.setdefault(name, array("d")).frombytes(np.asarray(values, np.float64).tobytes())

    def __len__(self) -> int:
        return len(self._columns.get(POSITION, ()))

    def __contains__(self, name: str) -> bool:
        return name in self._columns

    def __getitem__(self, name: str) -> Floats:
        return np.frombuffer(self._columns.get(name, b""), np.float64)

    def before(self, position: int) -> Table:
        count = int(self[POSITION].searchsorted(position))
        table = Table()
        table._columns = {name: values[:count] for name, values in self._columns.items()}
        return table


@dataclass(slots=True)
class Tape:
    rows: dict[Shape, Table] = field(default_factory=dict)
    bars: Table = field(default_factory=Table)
    marks: list[Mark] = field(default_factory=list)

    @property
    def row_count(self) -> int:
        return sum(map(len, self.rows.values()))

    def before(self, position: int) -> Tape:
        """A copy of what lies before a position."""
        rows = {shape: kept for shape, table in self.rows.items() if len(kept := table.before(position))}
        count = bisect_left(self.marks, position, key=lambda mark: mark.position)
        return Tape(rows, self.bars.before(position), self.marks[:count])
