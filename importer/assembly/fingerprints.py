"""The hash by which a training is recognised for good. Stored runs depend on this rule, so it never changes."""

import hashlib

from importer.model import Metrics


def first_point(series: Metrics) -> str:
    """The first loss at the step that was logged first, else its first value that is no epoch. Empty without points.

    The step itself is left out, since a console's steps may be fitted anew when more evidence turns up.
    """
    if not series:
        return ""
    step = series[min(series, key=lambda key: key == "epoch")].steps[0]
    keys = [key for key, points in series.items() if points.steps[0] == step]
    key = min(keys, key=lambda key: ("loss" not in key.lower(), key == "epoch"))
    return f"{key}={float(series[key].values[0])!r}"


def digest(point: str, ordinal: int = 0) -> str:
    """The ordinal counts the equal first points that came earlier in the same source."""
    if not point:
        return ""
    return hashlib.sha256(f"{ordinal}:{point}".encode(errors="replace")).hexdigest()[:24]
