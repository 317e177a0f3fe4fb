"""What the digits of the epochs give away. An epoch has whole steps, so rows 0.07062 apart are 25 steps of 354."""

from collections.abc import Iterator

import numpy as np

from importer.model import Floats

_ROUND_INTERVALS = (1, 2, 5, 10, 20, 25, 50, 100, 200, 250, 500)
_MOST_DOUBT = 0.2  # In the steps of an epoch. With more, a whole number fits by chance.


def intervals_in_digits(epochs: Floats, blur: Floats) -> Iterator[int]:
    """The round logging intervals under which an epoch is a whole number of steps, ascending."""
    if len(epochs) < 3 or epochs[1] <= 0 or epochs[-1] <= epochs[1]:
        return
    epochs, blur = epochs[1:], blur[1:]  # The first row may be that of step 1.
    rows = np.arange(len(epochs)) + max(round(epochs[0] * (len(epochs) - 1) / (epochs[-1] - epochs[0])), 1)
    if (blur < 0.005).all():  # Four digits are printed, which is closer than the blur allows for.
        blur = np.minimum(blur, 0.5 * 10 ** (np.floor(np.log10(np.maximum(epochs, 1e-9))) - 3))
    least, most = ((epochs - blur) / rows).max(), ((epochs + blur) / rows).min()
    for interval in _ROUND_INTERVALS if 0 < least <= most else ():
        low, high = interval / most, interval / least
        if high - low < _MOST_DOUBT and np.ceil(low - 1e-9) <= high + 1e-9:
            yield interval
