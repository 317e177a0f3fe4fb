"""The local lock of one store and experiment. Writers exclude each other only where their paths overlap.

Each holder locks a file of its own, beside which it lists its paths. The system frees that lock when the process dies,
so a killed importer leaves nothing that blocks the next.
"""

import json
import os
import secrets
import socket
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from importer.redaction import redact

EVERYTHING = ("/",)
_POLL_SECONDS = 0.2


@dataclass(frozen=True)
class Holder:
    process: int
    since: float  # Unix seconds.
    paths: list[str]


@contextmanager
def lock(folder: Path, paths: Iterable[str], waiting: Callable[[], None] | None) -> Iterator[Holder | None]:
    """Hold the lock, and give None. If another holds it: call `waiting` until it is free, or else give that holder."""
    folder = folder / f"locks-{socket.gethostname()}"  # A cluster's nodes share their home folders.
    places = [redact(_normal(path)) for path in paths]
    with ExitStack() as held:
        while (rival := _try(folder, places, held)) and waiting:
            waiting()
            time.sleep(_POLL_SECONDS)
        yield rival


def _try(folder: Path, paths: list[str], held: ExitStack) -> Holder | None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "guard"):
            if rival := next((holder for holder in _holders(folder) if _overlap(paths, holder.paths)), None):
                return rival
            listing = folder / f"{secrets.token_hex(8)}.json"
            held.callback(_remove, listing)
            held.enter_context(FileLock(listing.with_suffix(".lock")))
            listing.write_text(json.dumps(vars(Holder(os.getpid(), time.time(), paths))))
    except OSError:
        pass  # With a read-only or full cache we go on like another host: the next pass mends any twins.
    return None


def _holders(folder: Path) -> Iterator[Holder]:
    for listing in folder.glob("*.json"):
        try:
            with FileLock(listing.with_suffix(".lock"), blocking=False):
                _remove(listing)
        except Timeout:
            with suppress(FileNotFoundError, ValueError):
                yield Holder(**json.loads(listing.read_text()))


def _remove(listing: Path) -> None:
    for path in (listing, listing.with_suffix(".lock")):
        with suppress(OSError):
            path.unlink()


def _normal(path: str) -> str:
    return (path if "://" in path else os.path.realpath(os.path.expanduser(path))).rstrip("/") + "/"


def _overlap(ours: list[str], theirs: list[str]) -> bool:
    return "/" in (*ours, *theirs) or any(
        path.startswith(tuple(others)) for paths, others in ((ours, theirs), (theirs, ours)) for path in paths
    )
