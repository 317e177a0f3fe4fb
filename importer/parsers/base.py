"""What every parser is given, what it gives back, and the limits that they share."""

import re
from dataclasses import dataclass
from datetime import tzinfo
from typing import TypeAlias

from importer.model import Source

MIB = 1 << 20
MAX_DOCUMENT_BYTES = 256 * MIB  # Of a file that must be decoded whole: JSON and CSV.
MAX_SETTINGS_BYTES = 2 * MIB  # Of YAML and pickled arguments, which are slow to decode.
MAX_LINE_BYTES = 16 * MIB  # Of one line, or one binary record.
MAX_KEYS = 50_000  # Of metrics in one file.
MAX_LAUNCHES = 2_000  # In one file of rows or events.
MAX_NESTING = 200  # Of JSON and YAML. It is jiter's own limit.

HALF_WRITTEN = "its end is half-written, and was left out"

Bookmark: TypeAlias = object
"""A parser's picklable note of how far it read, with which it can read only what a file has since gained."""


@dataclass(frozen=True, slots=True)
class Dialect:
    """A user's own kind of console line. The pattern's named groups are the step and the metrics."""

    name: str
    pattern: re.Pattern[str]


@dataclass(frozen=True, slots=True)
class ParseOptions:
    timezone: tzinfo | None = None  # Of times that name none. None is the local one.
    dialects: tuple[Dialect, ...] = ()
    param_patterns: tuple[re.Pattern[str], ...] = ()  # Each named group is a param.


@dataclass(frozen=True, slots=True)
class Parsed:
    source: Source
    bookmark: Bookmark | None = None
