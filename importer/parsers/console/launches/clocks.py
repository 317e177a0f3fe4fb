"""When a launch ran, and how long it took to reach each step."""

import re
from collections.abc import Mapping

import numpy as np

from importer.model import Integers, Series
from importer.parsers.console.launches.record import Record
from importer.parsers.console.tape import ELAPSED, STEP
from importer.parsers.rows import Cells

_POINTS = 4096  # Of a clock that is read between its points anyway.
_LONGEST_STEP = 1e7  # Seconds.


def period(record: Record) -> tuple[int | None, int | None]:
    """The end is known only if the launch printed a time once it was training."""
    early = _times_before_training(record)
    stamped = record.counted.times[record.rows]
    stamped = stamped[~np.isnan(stamped)]
    of_rows = [int(stamped.min()), int(stamped.max())] if len(stamped) else []
    if not early and not of_rows:
        return None, None
    late = [mark.time for mark in record.launch.marks if mark.time and mark.position >= record.began_at] + of_rows
    return min(early + of_rows), max(early + late) if late or not record.launch.stepped else None


def by_bar(record: Record) -> Series | None:
    timed = record.draws[~np.isnan(record.bars[ELAPSED][record.draws])]
    if not len(timed):
        return None
    timed = np.append(timed[: -1 : len(timed) // _POINTS + 1], timed[-1])
    return Series.of(record.bars[STEP][timed], record.bars[ELAPSED][timed] + _warm_up(record))


def by_pace(record: Record, cells: Mapping[str, Cells], steps: Integers, resumed_from: int | None) -> Series | None:
    """Each row tells the time of one step, which stands for all steps since the row before."""
    paces = Series.of(steps, record.counted.seconds[record.rows])
    for pattern, unit in record.counted.dialect.paces:
        if key := next((key for key in cells if re.fullmatch(pattern, key)), None):
            paces = Series.of(steps[cells[key][0]], cells[key][1] * unit)
    paces = paces[(paces.values >= 0) & (paces.values < _LONGEST_STEP)]
    if not len(paces):
        return None
    strides = np.diff(paces.steps)
    first = paces.steps[0] - resumed_from if resumed_from else min(paces.steps[0], strides[0] if len(strides) else 1)
    return Series(paces.steps, np.cumsum(paces.values * np.append(max(first, 1), strides)) + _warm_up(record))


def _warm_up(record: Record) -> float:
    """The seconds from its start to the last time that it printed before it trained."""
    times = _times_before_training(record)
    return (times[-1] - min(times)) / 1000 if times else 0


def _times_before_training(record: Record) -> list[int]:
    return [mark.time for mark in record.launch.marks if mark.time and mark.position < record.began_at]
