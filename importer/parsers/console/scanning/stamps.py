"""The times that loggers and log collectors put at the start of a line."""

import re
from datetime import datetime, tzinfo
from functools import lru_cache
from itertools import repeat

import numpy as np

from importer.model import Floats

_STAMP = re.compile(
    rb"(\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d|\d\d/\d\d/\d{4} \d\d:\d\d):(\d\d(?:[.,]\d+)?)(Z|[+-]\d\d:?\d\d\b)?"
)
PREFIX_BYTES = 160  # A date further into a line is part of its message.


def stamp_in(data: bytes, start: int, stop: int, zone: tzinfo | None) -> int | None:
    found = _STAMP.search(data, start, min(stop, start + PREFIX_BYTES))
    return int(time) if found and not np.isnan(time := _milliseconds([found], zone)[0]) else None


def stamps_in(data: bytes, starts: list[int], stops: list[int], zone: tzinfo | None) -> Floats:
    """NaN where a stretch of the text has none."""
    searched = list(map(_STAMP.search, repeat(data), starts, stops))
    times = np.full(len(searched), np.nan)
    if found := list(filter(None, searched)):
        times[np.fromiter(map(bool, searched), np.bool_, len(searched))] = _milliseconds(found, zone)
    return times


def _milliseconds(found: list[re.Match[bytes]], zone: tzinfo | None) -> Floats:
    minutes, seconds, offsets = zip(*map(re.Match.groups, found), strict=True)
    starts = np.fromiter(map(_minute, minutes, offsets, repeat(zone)), np.float64, len(found))
    within = np.fromiter(map(float, b" ".join(seconds).replace(b",", b".").split()), np.float64, len(found))
    times: Floats = starts + np.floor(within * 1000 + 0.001)
    return times


@lru_cache(maxsize=64)
def _minute(written: bytes, offset: bytes | None, zone: tzinfo | None) -> float:
    text = written.decode().replace("/", "-")
    if text[2] == "-":  # The month comes first in the Trainer's example scripts, which are what print this form.
        text = f"{text[6:10]}-{text[:5]}{text[10:]}"
    try:
        moment = datetime.fromisoformat(text + (offset or b"").decode())
        return int((moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()) * 1000
    except (ValueError, OverflowError, OSError):
        return np.nan
