"""Bar samples -> the bars that they belong to, and which of those count a training's steps."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from importer.model import Floats, Integers
from importer.parsers.console.launches.counting import Counted
from importer.parsers.console.rows import Span, indices
from importer.parsers.console.scanning.bars import Kind
from importer.parsers.console.tape import ELAPSED, KIND, POSITION, STARTS, STEP, TOTAL, WIPED, Mark, Sign, Table, Tape

_RIVALS = 4  # Earlier bars of the same length that may still be running.
_LONG_SECONDS = 300
_PACE_ROUNDING = 0.0005  # Of the steps per second in a summary.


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

    def allows(self, step: float, elapsed: float) -> bool:
        return step >= self.step and not elapsed < self.elapsed


def training_tracks(tape: Tape, counted: Counted) -> list[Track]:
    """In a log without rows, such as a lone stderr, also the bars that only another file can prove."""
    starts = _positions(tape.marks, *STARTS)
    tracks = _follow(tape.bars, _positions(tape.marks, Sign.ERROR), starts)
    outer = _outermost(tracks)
    _prove_by_redraws(tracks, tape.bars, counted)
    _prove_by_rows(outer, counted, starts)
    _prove_by_summaries(outer, counted)
    _prove_by_marks(outer, tape.marks, starts)
    totals = {track.total for track in tracks if track.proven}
    silent = not counted.kept.any()
    learns = any(mark.sign in (Sign.FRAMEWORK, Sign.ARGUMENTS) for mark in tape.marks)
    for track in outer:
        track.proven |= learns and _logs_at_intervals(track, tape.bars)
    for track in tracks:
        track.proven |= not track.nested and track.total in totals and (track.step < track.total or track.redraws > 0)
    doubtful = {track for track in outer if silent and track.redraws}
    return [track for track in tracks if track.proven or track in doubtful]


def redraws_around(bars: Table, rows: Floats) -> Integers:
    """For each row, the redraw that it alone was printed for, or -1."""
    if not len(bars):
        return np.full(len(rows), -1)
    following = np.minimum(bars[POSITION].searchsorted(rows), len(bars) - 1)
    within = (bars[WIPED][following] < rows) & (rows < bars[POSITION][following])
    alone = np.bincount(following[within], minlength=len(bars))[following] == 1
    return np.where(within & alone, following, -1)


def _follow(bars: Table, errors: Sequence[float], starts: Sequence[float]) -> list[Track]:
    if not len(bars):
        return []
    positions, steps, totals, seconds = bars[POSITION], bars[STEP], bars[TOTAL], bars[ELAPSED]
    kinds = bars[KIND].astype(np.int64)
    breaks = np.append(True, (np.diff(totals) != 0) | (np.diff(steps) < 0) | (np.diff(seconds) < 0))
    breaks |= kinds & Kind.OPENS > 0
    breaks[np.minimum(positions.searchsorted(errors), len(bars) - 1)] = True
    edges = [*np.flatnonzero(breaks).tolist(), len(bars)]
    redrawn = np.append(0, np.cumsum(~np.isnan(bars[WIPED])))

    tracks: list[Track] = []
    by_total: dict[float, list[Track]] = defaultdict(list)
    for low, high in pairwise(edges):
        position, step, elapsed, opens = positions[low], steps[low], seconds[low], bool(kinds[low] & Kind.OPENS)
        rivals = by_total[totals[low]][-_RIVALS:]
        if opens:
            again = rivals and (rivals[-1].step, rivals[-1].elapsed) == (step, 0)
            track = rivals[-1] if again and not _between(starts, rivals[-1].last, position) else None
        else:
            track = _continued(rivals, step, elapsed, bool(rivals) and _between(errors, rivals[-1].first, position))
            if not track and rivals and not (step > 0 and elapsed < rivals[-1].elapsed / 2):
                continue  # A late draw, by another rank or a dying launch.
        if not track:
            track = Track(int(totals[low]), int(step) if opens else None, bool(kinds[low] & Kind.NESTED), position)
            tracks.append(track)
            by_total[totals[low]].append(track)
        track.spans.append((low, high))
        track.last, track.step, track.elapsed = positions[high - 1], steps[high - 1], np.nan_to_num(seconds[high - 1])
        track.redraws += redrawn[high] - redrawn[low]
    return tracks


def _continued(rivals: list[Track], step: float, elapsed: float, failed: bool) -> Track | None:
    """The newest bar that can have gone on so, unless launches overlap and an older one fits far better."""
    allowed = [track for track in rivals if track.allows(step, elapsed)]
    if not allowed:
        return None
    newest, nearest = allowed[-1], max(allowed, key=lambda track: track.step)
    doubted = (failed and not newest.moved) or elapsed - newest.elapsed >= _LONG_SECONDS
    if doubted and step - nearest.step <= 2 < step - newest.step:
        return nearest
    return newest if newest is rivals[-1] or newest.step < newest.total else None


def _outermost(tracks: list[Track]) -> list[Track]:
    """The bars that no earlier one of another length outlives."""
    outer: list[Track] = []
    for track in tracks:
        if not track.nested and not any(each.last > track.last and each.total != track.total for each in outer[-2:]):
            outer.append(track)
    return outer


def _prove_by_redraws(tracks: list[Track], bars: Table, counted: Counted) -> None:
    """A bar that makes way for a training's row is its bar, even if it is drawn below another."""
    redraws = redraws_around(bars, counted.rows.positions[counted.training])
    made_way = np.append(0, np.cumsum(np.bincount(redraws[redraws >= 0], minlength=len(bars))))
    for track in tracks:
        track.proven = any(made_way[high] > made_way[low] for low, high in track.spans)


def _prove_by_rows(outer: list[Track], counted: Counted, starts: Sequence[float]) -> None:
    rows = counted.rows.positions[counted.kept]
    for track, until in zip(outer, [*(each.first for each in outer[1:]), np.inf], strict=False):
        following = rows[rows.searchsorted(track.first) :][:1]
        if len(following) and following[0] < until and track.moved:
            late = (track.redraws or track.step < track.total) and not _between(starts, track.last, following[0])
            track.proven |= bool(following[0] < track.last or late)


def _prove_by_summaries(outer: list[Track], counted: Counted) -> None:
    """A summary's runtime and pace give the planned steps, which are the length of a bar beside it."""
    firsts = [track.first for track in outer]
    runtimes, paces = counted.rows.column("train_runtime"), counted.rows.column("train_steps_per_second")
    for row in np.flatnonzero((paces > 0) & (runtimes > 0)).tolist():
        runtime, pace = float(runtimes[row]), float(paces[row])
        index = bisect_right(firsts, counted.rows.positions[row])
        beside = outer[max(0, index - _RIVALS) : index + 1]
        margin = 0.5 + runtime * (_PACE_ROUNDING + pace / 1000)
        fitting = [track for track in beside if abs(track.total - runtime * pace) <= margin]
        if fitting and not any(track.proven for track in fitting):
            min(fitting, key=lambda track: abs(track.elapsed - runtime)).proven = True


def _prove_by_marks(outer: list[Track], marks: Sequence[Mark], starts: Sequence[float]) -> None:
    firsts = [track.first for track in outer]
    for mark in marks:
        index = bisect_right(firsts, mark.position)
        if "total" in mark.facts:
            total = int(mark.facts["total"].replace(",", ""))
            if announced := next((track for track in outer[index : index + _RIVALS] if track.total == total), None):
                announced.proven = True
        elif mark.sign in (Sign.TRAINING, Sign.SAVE) and index:
            # An unfinished bar that is proven already is the training, and the later one is its evaluation.
            running = [
                track
                for track in outer[max(0, index - 2) : index]
                if track.step < track.total or track.last > mark.position
                if not _between(starts, track.first, mark.position)
            ]
            if running and not any(track.proven for track in running):
                running[-1].proven = True


def _logs_at_intervals(track: Track, bars: Table) -> bool:
    """The rows may all have been lost in a buffer, but the bar made way for each."""
    if track.proven or track.redraws < 3:
        return False
    drawn = indices(track.spans)
    gaps = np.diff(np.unique(bars[STEP][drawn][~np.isnan(bars[WIPED][drawn])]))
    return bool(len(gaps) >= 2 and np.median(gaps) > 1 and np.mean(gaps == np.median(gaps)) > 0.6)


def _positions(marks: Sequence[Mark], *signs: Sign) -> list[float]:
    return [mark.position for mark in marks if mark.sign in signs]


def _between(positions: Sequence[float], low: float, high: float) -> bool:
    return bisect_left(positions, high) > bisect_right(positions, low)
