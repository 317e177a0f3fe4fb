"""Which bars count a training's steps. Those of evaluations, datasets and downloads look the same."""

from bisect import bisect_right
from collections.abc import Sequence

import numpy as np

from importer.parsers.console.launches.counting import Counted
from importer.parsers.console.launches.tracks import Track, any_between, follow, redraws_around
from importer.parsers.console.rows import indices
from importer.parsers.console.tape import STARTS, STEP, WIPED, Mark, Sign, Table, Tape

_NEARBY = 4  # Bars between a line and the one that it speaks of.
_PACE_ROUNDING = 0.0005  # Of the steps per second in a summary.


def training_tracks(tape: Tape, counted: Counted) -> list[Track]:
    """In a log without rows, such as a lone stderr, also the bars that only another file can prove."""
    starts = _positions(tape.marks, *STARTS)
    restarts = counted.rows.positions[counted.earlier >= 0].tolist()
    tracks = follow(tape.bars, _positions(tape.marks, Sign.ERROR), starts, restarts)
    outer = _outermost(tracks)
    _prove_by_redraws(tracks, tape.bars, counted)
    _prove_by_rows(outer, counted, starts)
    _prove_by_last_draws(outer, counted, starts)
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
            late = (track.redraws or track.step < track.total) and not any_between(starts, track.last, following[0])
            track.proven |= bool(following[0] < track.last or late)


def _prove_by_last_draws(outer: list[Track], counted: Counted, starts: Sequence[float]) -> None:
    """A terminal keeps one draw of a training that was cut short, below its rows."""
    rows = counted.rows.positions[counted.training]
    for index, track in enumerate(outer):
        above = rows[: rows.searchsorted(track.first)][-1:]
        if len(above) and track.start is None and track.step < track.total:
            adjacent = not index or outer[index - 1].last < above[0]
            track.proven |= bool(adjacent and not any_between(starts, above[0], track.first))


def _prove_by_summaries(outer: list[Track], counted: Counted) -> None:
    """A summary's runtime and pace give the planned steps, which are the length of a bar beside it."""
    firsts = [track.first for track in outer]
    runtimes, paces = counted.rows.column("train_runtime"), counted.rows.column("train_steps_per_second")
    for row in np.flatnonzero((paces > 0) & (runtimes > 0)).tolist():
        runtime, pace = float(runtimes[row]), float(paces[row])
        index = bisect_right(firsts, counted.rows.positions[row])
        beside = outer[max(0, index - _NEARBY) : index + 1]
        margin = 0.5 + runtime * (_PACE_ROUNDING + pace / 1000)
        fitting = [track for track in beside if abs(track.total - runtime * pace) <= margin]
        if fitting:
            min(fitting, key=lambda track: abs(track.elapsed - runtime)).proven = True


def _prove_by_marks(outer: list[Track], marks: Sequence[Mark], starts: Sequence[float]) -> None:
    firsts = [track.first for track in outer]
    for mark in marks:
        index = bisect_right(firsts, mark.position)
        if "total" in mark.facts:
            total = int(mark.facts["total"].replace(",", ""))
            if announced := next((track for track in outer[index : index + _NEARBY] if track.total == total), None):
                announced.proven = True
        elif mark.sign in (Sign.TRAINING, Sign.SAVE) and index:
            # An unfinished bar that is proven already is the training, and the later one is its evaluation.
            running = [
                track
                for track in outer[max(0, index - 2) : index]
                if track.step < track.total or track.last > mark.position
                if not any_between(starts, track.first, mark.position)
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
