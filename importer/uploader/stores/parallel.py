"""Work spread over a store's connections."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def slices(items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def map_in_threads(work: Callable[[Item], Result], items: Iterable[Item], count: int) -> list[Result]:
    """Results in order. Items are drawn as threads come free, so memory is bounded and an error ends the rest.

    The threads are daemons, unlike an executor's, so Ctrl-C never waits for a request that gets no reply.
    """
    if count == 1:
        return [work(item) for item in items]
    numbered = enumerate(items)
    results: dict[int, Result] = {}
    errors: list[BaseException] = []
    drawing, stopped = threading.Lock(), threading.Event()

    def draw() -> tuple[int, Item] | None:
        with drawing:
            return None if stopped.is_set() else next(numbered, None)

    def drain() -> None:
        try:
            for number, item in iter(draw, None):
                results[number] = work(item)
        except BaseException as error:
            errors.append(error)
            stopped.set()

    threads = [threading.Thread(target=drain, daemon=True) for _ in range(count)]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        stopped.set()
    if errors:
        raise errors[0]
    return [results[number] for number in range(len(results))]
