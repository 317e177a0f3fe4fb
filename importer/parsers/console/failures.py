"""From error lines to the one that ended a launch."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice

from importer.model import Cause, Failure, Outcome
from importer.parsers.console.signatures import NOT_AN_ERROR, SAVING, Signature
from importer.parsers.console.tape import Error, Weight
from importer.parsers.console.windows import BEHIND_BYTES, Window, without_prefix
from importer.redaction import redact

_LINES_BEFORE, _LINES_AFTER = 8, 4  # Of an excerpt that has no traceback.
_EXCERPT_LINES = 200
_LINE_CHARACTERS = 1000
_TRACEBACK = b"Traceback (most recent call last)"
_GLUED_BAR = re.compile(r"^.{0,80}?\d+%\|[^|]*\| *\d+/\d+ \[[^\]]*\]\s*(?:\x1b\[A)*|\x1b\[A")
_NO_CAUSE = (Weight.OPENING, Weight.CHAINED, Weight.HARMLESS)


def error_in(window: Window, start: int, end: int, signatures: Iterable[Signature], excerpt: bool) -> Error | None:
    """The error that a line shows, of the signatures whose cues are in it."""
    line = _GLUED_BAR.sub("", window.text(start, end)).rstrip()
    bare = without_prefix(line)
    if NOT_AN_ERROR.search(bare):
        return None
    for cause, weight, _, pattern in signatures:
        if not pattern or pattern.search(bare):
            text = _excerpt(window, start, end) if excerpt and weight not in _NO_CAUSE else ""
            message = redact(bare.strip().removeprefix("- "))[:_LINE_CHARACTERS]
            return Error(weight, Failure(cause, message, "", window.number_of(start), text, bool(SAVING.search(text))))
    return None


def root_cause(errors: Sequence[Error]) -> Failure | None:
    """The first fatal error, unless it is an echo and a later line has the reason."""
    fatal = _fatal(errors)
    telling = [error for error in fatal if error.weight not in (Weight.WRAPPER, Weight.OPENING)]
    if not telling:
        return min(fatal, key=_vagueness).failure if fatal else None
    first = telling[0]
    reasons = (error for error in telling if error.weight is Weight.ROOT and _explains(error.failure.cause, first))
    return next(reasons, first).failure


def _explains(cause: Cause, first: Error) -> bool:
    if first.weight is Weight.SIGNAL:  # What a dying program raises is not why it was stopped.
        return cause in (Cause.TIMEOUT, Cause.PREEMPTED, Cause.HOST_OOM)
    if first.weight is Weight.SYMPTOM:  # A job that hangs is cancelled in the end, which is not why it hung.
        return cause.outcome is Outcome.FAILED and (cause is not Cause.EXCEPTION or first.failure.cause is Cause.NCCL)
    return False


def _vagueness(error: Error) -> tuple[bool, bool]:
    return error.failure.cause is Cause.EXCEPTION, error.weight is Weight.OPENING


def _fatal(errors: Sequence[Error]) -> list[Error]:
    """Without exceptions that were handled, or only printed, or that end nothing."""
    fatal: list[Error] = []
    tracebacks = 0
    harmless = False
    for error in errors:
        unspecific = error.failure.cause is Cause.EXCEPTION and error.weight is Weight.ROOT
        if error.weight is Weight.HARMLESS:
            harmless = True
        elif error.weight is Weight.CHAINED:
            if fatal and fatal[-1].failure.cause is Cause.EXCEPTION:
                fatal[-1] = Error(Weight.OPENING, fatal[-1].failure)
        elif error.weight is Weight.OPENING:
            tracebacks += 1
            fatal += [] if harmless else [error]
        elif unspecific and harmless:
            harmless, tracebacks = False, max(0, tracebacks - 1)
        elif (
            not unspecific
            or tracebacks
            or error.failure.message.startswith(("Fatal", "Segm", "SyntaxError"))
            or "Segmentation" in error.failure.message
        ):
            fatal.append(error)
    return fatal


def _excerpt(window: Window, start: int, end: int) -> str:
    """The traceback that leads to a line, else the lines around it, with each bar's redraws folded."""
    reach = window.data.find(b"\n", max(0, start - BEHIND_BYTES)) + 1
    traceback = window.data.rfind(_TRACEBACK, reach, start)
    lines = window.text(
        traceback if traceback >= 0 else max(reach, window.data.rfind(b"\n", 0, max(0, start - 4096)) + 1), start
    ).splitlines()
    lines = [line for line in lines if _GLUED_BAR.sub("", line).strip() or line is lines[-1]]
    lines = lines[-(_EXCERPT_LINES if traceback >= 0 else _LINES_BEFORE) :]
    lines += window.text(start, end), *islice(window.lines_after(end), _LINES_AFTER)
    hidden = redact("\n".join(lines).replace("\x1b[A", ""))
    return "\n".join(line[:_LINE_CHARACTERS] for line in hidden.split("\n")).strip("\n")
