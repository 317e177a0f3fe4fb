"""Many small calls to a file system, in threads once it proves slow.

On a local disk threads only fight over the interpreter, and triple the time. On a network file system each call
waits a millisecond, and only threads can hide that.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_THREADS = 32
_SLOW_CALL = 0.0005  # Seconds.
_MOSTLY_WAITING = 5  # Times the work in it.
_SLOW_STREAK = 8  # A busy machine stalls one call now and then; a slow disk stalls them all.

Item = TypeVar("Item")
Result = TypeVar("Result")


def overlapping(call: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`map`, with the calls overlapped if they spend their time waiting."""
    streak = 0
    for done, item in enumerate(items):
        if streak == _SLOW_STREAK:
            yield from _in_threads(call, items[done:])
            return
        began, worked = time.perf_counter(), time.thread_time()
        result = call(item)
        took = time.perf_counter() - began
        is_slow = took > _SLOW_CALL and took > _MOSTLY_WAITING * (time.thread_time() - worked)
        streak = streak + 1 if is_slow else 0
        yield result


def _in_threads(call: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    size = min(64, len(items) // _THREADS + 1)
    chunks = (items[start : start + size] for start in range(0, len(items), size))
    pool = ThreadPoolExecutor(_THREADS)
    try:
        for results in pool.map(lambda chunk: [call(item) for item in chunk], chunks):
            yield from results
    finally:
        pool.shutdown(cancel_futures=True)  # Ctrl-C does not wait for the rest.
