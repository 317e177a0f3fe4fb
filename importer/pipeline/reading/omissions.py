"""Whatever went wrong with one file or one training -> a line for the user. The rest goes on."""

import traceback
from functools import lru_cache
from pathlib import Path

from importer.archive import unreadable
from importer.errors import BackfillError, NotASourceError
from importer.model import Fate, Omission
from importer.redaction import redact

_LONGEST_REASON = 400


def omission_for(path: str, error: Exception) -> Omission:
    if isinstance(error, OSError):
        found = unreadable(path, error)
        return Omission(path, found.fate, tidied(found.reason))
    return Omission(path, Fate.SKIPPED if isinstance(error, NotASourceError) else Fate.FAILED, tidied(_reason(error)))


def may_pass(error: Exception) -> bool:
    """Whether the same bytes could read well another time."""
    return isinstance(error, OSError | MemoryError)


def _reason(error: Exception) -> str:
    if isinstance(error, BackfillError):
        return str(error)
    if isinstance(error, MemoryError):
        return "needs more memory than this process may have; allow it more, or exclude it"
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{Path(frame.filename).name}:{frame.lineno}"
    return f"met a bug in mlflow-backfill, so please report it, and exclude it for now: {place}: {error!r}"


@lru_cache(maxsize=256)  # A dataset's files are all skipped for one reason.
def tidied(reason: str) -> str:
    return " ".join(redact(reason).split())[:_LONGEST_REASON]
