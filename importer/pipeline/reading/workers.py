"""Scanning in other processes.

They are plain children that talk over pipes. `multiprocessing` would run a user's script again unless it has a main
guard, and its pool neither survives one worker's death nor ends with a parent that was killed.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, cast

from importer.pipeline.reading.scanning import Event, Task, scan

_MOST_WORKERS = 8  # More would wait for the one process that takes in their results.
_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


class WorkerDiedError(Exception):
    pass


def default_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_WORKERS)


def serve() -> None:
    """A worker's life: a task in, its events and a None out, until the parent goes."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Nothing that a library prints may mix with the replies.
    with suppress(EOFError, BrokenPipeError):
        while True:
            replies.write(pickle.dumps(None))
            replies.flush()
            for event in scan(pickle.load(sys.stdin.buffer)):
                pickle.dump(event, replies)
    os._exit(0)


class _Worker:
    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-c", _PROGRAM, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # All that is printed must pass the redactor.
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        )
        self._tasks, self._replies = cast(IO[bytes], self.process.stdin), cast(IO[bytes], self.process.stdout)

    def replies(self) -> Iterator[Event]:
        try:
            while (event := pickle.load(self._replies)) is not None:
                yield event
        except (EOFError, pickle.UnpicklingError):
            raise WorkerDiedError from None

    def send(self, task: Task) -> None:
        try:
            pickle.dump(task, self._tasks)
            self._tasks.flush()
        except BrokenPipeError:
            raise WorkerDiedError from None

    def end(self) -> None:
        self.process.kill()
        with suppress(OSError), self.process:
            pass


class Workers:
    """Gives each calling thread a worker for the length of a task, and starts one where none is idle."""

    def __init__(self) -> None:
        self._all: list[_Worker] = []
        self._idle: SimpleQueue[_Worker] = SimpleQueue()
        self._can_start = True
        self._stopped = False

    def scan(self, task: Task) -> Iterator[Event]:
        worker = self._take()
        if self._stopped:
            raise WorkerDiedError
        if worker is None:
            yield from scan(task)
            return
        worker.send(task)
        yield from worker.replies()
        self._idle.put(worker)

    def _take(self) -> _Worker | None:
        """None where no process can be started, as under a limit on processes."""
        with suppress(Empty):
            return self._idle.get_nowait()
        if self._can_start and not self._stopped:
            with suppress(OSError, WorkerDiedError):
                self._all.append(worker := _Worker())
                next(worker.replies(), None)  # It says when it is ready.
                return worker
        self._can_start = False
        return None

    def stop(self) -> None:
        """Make every call to `scan` end at once."""
        self._stopped = True
        for worker in self._all:
            worker.process.kill()

    def close(self) -> None:
        for worker in self._all:
            worker.end()
