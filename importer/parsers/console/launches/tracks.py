"""Bar samples -> the bars that they belong to."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from importer.model import Floats, Integers
from importer.parsers.console.rows import Span
from importer.parsers.console.scanning.bars import Kind
from importer.parsers.console.tape import ELAPSED, KIND, POSITION, STEP, TOTAL, WIPED, Table

_RIVALS = 4  # Earlier bars of the same length that may still be running.
_LONG_SECONDS = 300


@dataclass(slots=True, eq=False)
class Track:
    """One bar, from its opening to its last draw."""

    total: int
    start: int | None
    nested: bool
    first: float  # Position.
    last: float = 0
    step: float = 0
    elapsed: float = 0
    spans: list[Span] = field(default_factory=list)
    redraws: int = 0
    proven: bool = False

    @property
    def moved(self) -> bool:
        return self.step > (self.start or 0)

    @property
    def only_ended(self) -> bool:
        """It is full and has no opening, as in a terminal's scrollback, where the next such bar has none either."""
        return self.start is None and self.step == self.total

    def allows(self, step: float, elapsed: float) -> bool:
        return step >= self.step and not elapsed < self.elapsed


def redraws_around(bars: Table, rows: Floats) -> Integers:
    """For each row, the redraw that it alone was printed for, or -1."""
    if not len(bars):
        return np.full(len(rows), -1)
    following = np.minimum(bars[POSITION].searchsorted(rows), len(bars) - 1)
    within = (bars[WIPED][following] < rows) & (rows < bars[POSITION][following])
    alone = np.bincount(following[within], minlength=len(bars))[following] == 1
    return np.where(within & alone, following, -1)


def follow(bars: Table, errors: Sequence[float], starts: Sequence[float], restarts: Sequence[float]) -> list[Track]:
    """The last three are positions: of errors, of launches' first words, and of rows whose epoch falls back."""
    if not len(bars):
        return []
    positions, steps, totals, seconds = bars[POSITION], bars[STEP], bars[TOTAL], bars[ELAPSED]
    kinds = bars[KIND].astype(np.int64)
    breaks = np.append(True, (np.diff(totals) != 0) | (np.diff(steps) < 0) | (np.diff(seconds) < 0))
    breaks |= (kinds & Kind.OPENS > 0) | (np.diff(kinds & Kind.NESTED, prepend=0) != 0)
    breaks[np.minimum(positions.searchsorted([*errors, *restarts]), len(bars) - 1)] = True
    edges = [*np.flatnonzero(breaks).tolist(), len(bars)]
    redrawn = np.append(0, np.cumsum(~np.isnan(bars[WIPED])))

    tracks: list[Track] = []
    alike: dict[tuple[float, bool], list[Track]] = defaultdict(list)
    for low, high in pairwise(edges):
        position, step, elapsed, opens = positions[low], steps[low], seconds[low], bool(kinds[low] & Kind.OPENS)
        nested = bool(kinds[low] & Kind.NESTED)
        # An evaluation may have as many batches as the training has steps.
        rivals = alike[totals[low], nested][-_RIVALS:] or ([] if opens else alike[totals[low], not nested][-_RIVALS:])
        if opens:
            again = rivals and (rivals[-1].step, rivals[-1].elapsed) == (step, 0)
            track = rivals[-1] if again and not any_between(starts, rivals[-1].last, position) else None
        elif rivals and rivals[-1].only_ended and any_between(restarts, rivals[-1].last, position):
            track = None
        else:
            track = _continued(rivals, step, elapsed, bool(rivals) and any_between(errors, rivals[-1].first, position))
            if not track and rivals and not (step > 0 and elapsed < rivals[-1].elapsed / 2):
                continue  # A late draw, by another rank or a dying launch.
        if not track:
            track = Track(int(totals[low]), int(step) if opens else None, nested, position)
            tracks.append(track)
            alike[totals[low], nested].append(track)
        track.spans.append((low, high))
        track.last, track.step, track.elapsed = positions[high - 1], steps[high - 1], np.nan_to_num(seconds[high - 1])
        track.redraws += int(redrawn[high] - redrawn[low])
    return tracks


def _continued(rivals: list[Track], step: float, elapsed: float, failed: bool) -> Track | None:
    """The newest bar that can have gone on so, unless launches overlap and an older one fits far better."""
    allowed = [track for track in rivals if track.allows(step, elapsed)]
    if not allowed:
        return None
    newest, nearest = allowed[-1], max(allowed, key=lambda track: track.step)
    doubted = (failed and not newest.moved) or elapsed - newest.elapsed >= _LONG_SECONDS
    if doubted and nearest.step < nearest.total and step - nearest.step <= 2 < step - newest.step:
        return nearest
    return newest if newest is rivals[-1] or newest.step < newest.total else None


def any_between(positions: Sequence[float], low: float, high: float) -> bool:
    return bisect_left(positions, high) > bisect_right(positions, low)
