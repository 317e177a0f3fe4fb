"""How text, numbers and endings read, in every place where a person sees them."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from importer.model import Best, Cause, Outcome
from importer.redaction import redact

CAUSES = {
    Cause.CUDA_OOM: "out of GPU memory",
    Cause.HOST_OOM: "out of host memory",
    Cause.CUDA_ERROR: "device error",
    Cause.NCCL: "communication error",
    Cause.DISK_FULL: "disk full",
    Cause.USAGE_ERROR: "usage error",
    Cause.EXCEPTION: "exception",
    Cause.TIMEOUT: "time limit",
    Cause.PREEMPTED: "preempted",
    Cause.INTERRUPTED: "interrupted",
}

_TERMINAL_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
# Control codes, marks that reverse the writing direction, and what UTF-8 or XML cannot hold.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_LINE_BREAK = re.compile("[\t\n\u2028\u2029]")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def plain(text: str) -> str:
    """Text from a file, redacted and safe on a terminal. Colour codes go first, since one could split a secret."""
    lines = _TERMINAL_ESCAPE.sub("", text).replace("\r\n", "\n").replace("\r", "\n")
    return _UNPRINTABLE.sub("\ufffd", redact(lines))


@lru_cache(maxsize=4096)  # Keys, reasons and formats repeat from one training to the next.
def line(text: str, limit: int = 4096) -> str:
    """The same on one line, cut to a length."""
    whole = _LINE_BREAK.sub(" ", plain(text))
    return whole if len(whole) <= limit else whole[: limit - 1] + "…"


def ending(outcome: Outcome, trouble: str) -> str:
    return f"{outcome}: {trouble}" if trouble else str(outcome)


def figure(value: float) -> str:
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"


def score(found: Best | None) -> str:
    """`eval_loss 1.25`, as far as it is known."""
    return " ".join(filter(None, [found.metric, figure(found.value)])) if found and found.value is not None else ""


def best(found: Best | None) -> str:
    """`eval_loss 1.25 at step 200`, as far as it is known."""
    step = f"step {found.step:,}" if found and found.step is not None else ""
    return " at ".join(filter(None, [score(found), step]))


def count(amount: int, noun: str, plural: str = "") -> str:
    return f"{amount:,} {noun if amount == 1 else plural or noun + 's'}"


def listing(items: Sequence[str], most: int = 6) -> str:
    """`a, b and c`, or `a, b and 7 more`."""
    shown = [*items[: most - 1], f"{len(items) - most + 1:,} more"] if len(items) > most else list(items)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def progress(last_step: int | None, planned_steps: int | None, of: str = " of ") -> str:
    if last_step is None:
        return ""
    return f"{last_step:,}" if planned_steps in (None, last_step) else f"{last_step:,}{of}{planned_steps:,}"


def span(first_step: int | None, last_step: int | None) -> str:
    if last_step is None:
        return ""
    return f"up to {last_step:,}" if first_step is None else f"{first_step:,} to {last_step:,}"


def duration(milliseconds: int) -> str:
    hours, minutes = divmod(round(milliseconds / 60_000), 60)
    if hours:
        return f"{hours:,} h {minutes} min"
    return f"{minutes} min" if minutes > 1 else f"{round(milliseconds / 1000)} s"


def size(amount: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if amount < 999.5:
            return f"{amount:.3g} {unit}"
        amount /= 1000
    return f"{amount:,.1f} TB"


def moment(milliseconds: int) -> str:
    """In UTC, so that the text is the same on every host."""
    try:
        return f"{_EPOCH + timedelta(milliseconds=milliseconds):%Y-%m-%d %H:%M:%S} UTC"
    except OverflowError:
        return ""


def day(milliseconds: int) -> str:
    return moment(milliseconds).partition(" ")[0]
