"""The times in a table: when each row was written, or how long its launch had run."""

import re
import warnings
from contextlib import suppress
from datetime import datetime, tzinfo

import numpy as np

from importer.model import Floats, Integers
from importer.parsers import rows, vocabulary
from importer.parsers.tables.counters import carried_on
from importer.parsers.tables.table import Table

_EARLIEST, _LATEST = 10**9, 4 * 10**9  # Unix seconds: from 2001 to 2096.
_LOCAL_DATE = re.compile(r"\w{1,9}[ ./-]\w{1,9},?[ ./-]\d{1,4}(?:[ ,T].{1,24})?$")
_CLOCK_FACE = re.compile(r"(?:(\d{1,6}) days?, )?(?:(\d{1,6}):)?(\d\d?):(\d\d(?:\.\d+)?)")
_WITH_UNITS = re.compile(r"(?:(\d{1,6})d ?)?(?:(\d{1,6})h ?)?(?:(\d{1,6})m ?)?(?:(\d{1,9}(?:\.\d+)?)s)?")


def wall_times(table: Table, timezone: tzinfo | None) -> tuple[str, Integers] | None:
    """The first column that holds moments, with those in Unix milliseconds."""
    for name in table.find(vocabulary.TIMES):
        written = table.column(name)
        first = [cell for cell in written if cell is not None][:5]
        if not any(_moment(cell, timezone) for cell in first):
            readings = _local_dates(written) if any(_LOCAL_DATE.match(str(cell)) for cell in first) else []
            if len(readings) > 1:
                table.notes.append(f"`{name}` was left out, as `{first[0]}` may be day or month first; use ISO 8601")
            written = readings[0] if len(readings) == 1 else []
        seconds = np.array([_moment(cell, timezone) for cell in written], np.float64)
        if np.isfinite(seconds).any():
            return name, np.rint(1000 * carried_on(seconds, np.isfinite(seconds))).astype(np.int64)
    return None


def elapsed(table: Table, name: str) -> Floats | None:
    seconds = np.array([_duration(cell) for cell in table.column(name)], np.float64)
    known = (seconds >= 0) & (seconds < _EARLIEST)
    return carried_on(seconds, known) if known.any() else None


def _moment(cell: object, timezone: tzinfo | None) -> float | None:
    if (count := rows.number(cell)) is not None:  # Of seconds, or of their thousandths, millionths or billionths.
        return next((count / unit for unit in (1, 1e3, 1e6, 1e9) if _EARLIEST < count / unit < _LATEST), None)
    try:
        moment = datetime.fromisoformat(str(cell).strip())
        seconds = moment.replace(tzinfo=moment.tzinfo or timezone).timestamp()
    except (ValueError, OverflowError):
        return None
    return seconds if _EARLIEST < seconds < _LATEST else None


def _local_dates(written: list[object]) -> list[list[object]]:
    """Each way to read all of a column that a spreadsheet saved in its country's style."""
    import pandas as pd
    from pandas.tseries.api import guess_datetime_format

    dates = pd.Series([cell if isinstance(cell, str) else None for cell in written], dtype=object)
    first = dates.dropna().iloc[0]
    with warnings.catch_warnings(action="ignore"):  # That a date can only be read in the other order.
        styles = {guess_datetime_format(first, dayfirst=dayfirst) for dayfirst in (False, not first[:4].isdigit())}
    readings: list[list[object]] = []
    for style in filter(None, styles):
        with suppress(ValueError):
            reading: list[object] = list(pd.to_datetime(dates, format=style))
            if reading not in readings:
                readings.append(reading)
    return readings


def _duration(cell: object) -> float | None:
    """Seconds, from `75`, `1 day, 2:03:04` or `1h 2m 3s`."""
    if isinstance(cell, str) and cell and (found := _CLOCK_FACE.fullmatch(cell) or _WITH_UNITS.fullmatch(cell)):
        return sum(float(count or 0) * unit for count, unit in zip(found.groups(), (86400, 3600, 60, 1), strict=True))
    return rows.number(cell)
