"""A line with an error's cue -> the error, with its excerpt."""

import re
from collections.abc import Iterable
from itertools import islice

from importer.model import Failure
from importer.parsers.console.knowledge.errors import NOT_AN_ERROR, SAVING, TRACEBACK, Signature
from importer.parsers.console.knowledge.prefixes import without_prefix
from importer.parsers.console.scanning.windows import BEHIND_BYTES, Window
from importer.parsers.console.tape import Error, Weight
from importer.redaction import redact

_LINES_BEFORE, _LINES_AFTER = 8, 4  # Of an excerpt that has no traceback.
_TRACEBACK_LINES = 200
_LINE_CHARACTERS = 1000
_BAR = re.compile(r"^.{0,80}?%\|[^|]*+\| *+\d++/\d++ \[[^\]]*+\]\s*+(?:\x1b\[A)*|\x1b\[A")
_EXCEPTION = re.compile(
    r"(?:\w+\.)+[A-Z]\w+(?:: |$)"
)  # Built-in ones all have cues. Others are named with their module.
_NO_CAUSE = (Weight.CHAINED, Weight.HARMLESS)


def error_in(window: Window, start: int, end: int, signatures: Iterable[Signature], excerpt: bool) -> Error | None:
    """The error that a line shows, of the signatures whose cues are in it."""
    line = without_prefix(_BAR.sub("", window.text(start, end)).rstrip())
    if NOT_AN_ERROR.search(line):
        return None
    for cause, weight, _, pattern in signatures:
        if not pattern or pattern.search(line):
            text = _excerpt(window, start, end) if excerpt and weight not in (*_NO_CAUSE, Weight.OPENING) else ""
            message = redact(line.strip().removeprefix("- "))[:_LINE_CHARACTERS]
            saving = bool(SAVING.search(text or message))
            return Error(weight, Failure(cause, message, "", window.number_of(start), text or message, saving))
    return None


def closing_line(window: Window, end: int) -> tuple[int, int] | None:
    """The start and end of the exception's line, after the frames that follow a traceback's first line."""
    limit, framed = min(end + BEHIND_BYTES, window.stop), False
    while end + 1 < limit:
        start, end = end + 1, window.data.index(b"\n", end + 1)
        if (line := without_prefix(window.text(start, end))).startswith(" "):
            framed = True
        elif line:
            return (start, end) if framed and _EXCEPTION.match(line) else None
    return None


def _excerpt(window: Window, start: int, end: int) -> str:
    """The traceback that leads to a line, else the lines around it, with a bar's redraws folded into the last."""
    reach = window.data.find(b"\n", max(0, start - BEHIND_BYTES)) + 1
    lines = window.text(reach, start).rsplit("\n", _TRACEBACK_LINES)[-_TRACEBACK_LINES:]
    before: list[str] = []
    for line in reversed(lines):
        if _BAR.sub("", line).strip() or (line.strip() and not before):
            before.append(line)
        if TRACEBACK in line:
            break
    else:
        del before[_LINES_BEFORE:]
    text = "\n".join([*reversed(before), window.text(start, end), *islice(window.lines_after(end), _LINES_AFTER)])
    return "\n".join(line[:_LINE_CHARACTERS] for line in redact(text.replace("\x1b[A", "")).split("\n"))
