"""How MLflow holds points, and the pace at which they are sent."""

from __future__ import annotations

import sys
import threading
import time

import numpy as np

from importer.errors import StoreError
from importer.model.series import Floats, Integers, Series

LARGEST = sys.float_info.max  # MLflow's SQL stores hold an infinity as the largest finite number.


def times_of(series: Series) -> Integers:
    if series.times is None:
        raise ValueError("A series reached the store without times")
    return series.times


def stored_series(steps: Integers, values: Floats, times: Integers) -> Series:
    """Points as a store returned them, ordered by step and with their infinities back."""
    order = np.lexsort((times, steps))
    values = np.where(np.abs(values) == LARGEST, np.copysign(np.inf, values), values)
    return Series(steps[order].astype(np.int64), values[order].astype(np.float64), times[order].astype(np.int64))


class Throttle:
    """Holds all threads together to a number of points per second."""

    def __init__(self, rate: float | None) -> None:
        self._rate = rate
        self._free_at = 0.0
        self._lock = threading.Lock()
        self._closed = threading.Event()

    def portion(self, most: int) -> int:
        """How many points to send at once: never more than a second's worth."""
        return max(1, int(min(most, self._rate))) if self._rate else most

    def wait(self, points: int) -> None:
        if not self._rate:
            return
        with self._lock:
            now = time.monotonic()
            start = max(now, self._free_at)
            self._free_at = start + points / self._rate
        if self._closed.wait(start - now):
            raise StoreError("The store was closed while points waited to be sent")

    def close(self) -> None:
        """End every wait, so that Ctrl-C takes effect at once."""
        self._closed.set()
