"""The times that loggers and log collectors put at the start of a line."""

import re
from datetime import datetime, tzinfo
from functools import lru_cache

STAMP = re.compile(
    rb"(\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d|\d\d/\d\d/\d{4} \d\d:\d\d):(\d\d(?:[.,]\d+)?)(Z|[+-]\d\d:?\d\d\b)?"
)
PREFIX_BYTES = 160  # A date further into a line is part of its message.


def stamp_in(data: bytes, start: int, stop: int, zone: tzinfo | None) -> int | None:
    return milliseconds(STAMP.search(data, start, min(stop, start + PREFIX_BYTES)), zone)


def milliseconds(found: re.Match[bytes] | None, zone: tzinfo | None) -> int | None:
    if not found or (minute := _minute(found[1], found[3], zone)) is None:
        return None
    return minute + int(float(found[2].replace(b",", b".")) * 1000 + 0.001)


@lru_cache(maxsize=64)
def _minute(written: bytes, offset: bytes | None, zone: tzinfo | None) -> int | None:
    text = written.decode().replace("/", "-")
    if text[2] == "-":  # The month comes first in the Trainer's example scripts, which are what print this form.
        text = f"{text[6:10]}-{text[:5]}{text[10:]}"
    try:
        moment = datetime.fromisoformat(text + (offset or b"").decode())
        return int((moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()) * 1000
    except (ValueError, OverflowError, OSError):
        return None
