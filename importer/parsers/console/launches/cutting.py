"""Cutting a log into launches, which may overlap in it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from heapq import merge
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from importer.model import Cause
from importer.parsers.console.launches.counting import Counted
from importer.parsers.console.launches.tracks import Track, redraws_around
from importer.parsers.console.rows import Span
from importer.parsers.console.tape import POSITION, STARTS, STEP, Mark, Sign, Table, Tape, Weight

_OF_THE_RUNNING = (Sign.SAVE, Sign.FINISH, Sign.MEMORY, Sign.RESULTS, Sign.TRAINING, Sign.INFERENCE, Sign.FRAMEWORK)
_LATE_FACTS = {"folder", "job_id"}
_CAUSES = (Weight.ROOT, Weight.RAISED)
_WAITING = 16  # Launches that may be starting at once.


@dataclass(slots=True, eq=False)
class Launch:
    start: float
    active: float  # Where it last showed life.
    stage: int = -1  # The furthest of STARTS that it has shown.
    marks: list[Mark] = field(default_factory=list)
    track: Track | None = None
    rows: list[Span] = field(default_factory=list)
    stepped: bool = False
    saved: bool = False  # In a stream without rows or bars, only this shows that it has stepped.
    failed: bool = False  # It has shown an error since its last step.
    doomed: bool = False  # That error was one that no program survives.

    def shows(self, *signs: Sign) -> bool:
        return any(mark.sign in signs for mark in self.marks)


class _Drawn(NamedTuple):
    track: Track
    moved: bool


class _Printed(NamedTuple):
    span: Span
    falls_from: int
    training: bool


def cut(tape: Tape, counted: Counted, tracks: list[Track]) -> list[Launch]:
    cutter = _Cutter(tape.bars)
    marks = [(float(mark.position), mark) for mark in tape.marks]
    draws = sorted(_draws(tape.bars, tracks, [position for position, _ in marks]), key=lambda event: event[0])
    prints = _prints(tape.bars, counted, [position for position, _ in (*marks, *draws)])
    for position, event in merge(draws, prints, marks, key=lambda event: event[0]):
        if isinstance(event, _Drawn):
            cutter.drawn(position, event)
        elif isinstance(event, _Printed):
            cutter.printed(position, event)
        elif isinstance(event, Mark):
            cutter.marked(event)
    return cutter.finish()


def _draws(bars: Table, tracks: list[Track], marks: list[float]) -> Iterator[tuple[float, _Drawn]]:
    """An event for each stretch of a bar that nothing interrupts."""
    positions, steps = bars[POSITION], bars[STEP]
    cuts = np.unique(positions.searchsorted(marks))
    for track in tracks:
        reached = float(track.start or 0)
        for low, high in track.spans:
            inner = cuts[cuts.searchsorted(low, "right") : cuts.searchsorted(high)].tolist()
            for first, until in pairwise([low, *inner, high]):
                yield positions[first], _Drawn(track, bool(steps[until - 1] > reached))
                reached = steps[until - 1]


def _prints(bars: Table, counted: Counted, others: list[float]) -> Iterator[tuple[float, _Printed]]:
    """An event for each run of rows that nothing interrupts. A row that a bar made way for goes with that bar."""
    positions = counted.rows.positions
    if not len(positions):
        return
    redraws = redraws_around(bars, positions)
    if len(bars):
        positions = np.where(redraws >= 0, bars[POSITION][redraws] + 0.5, positions)
    cuts = np.union1d(positions.searchsorted(others, "right"), np.flatnonzero(counted.earlier >= 0))
    for low, high in pairwise(np.union1d(cuts, [0, len(positions)]).astype(np.int64).tolist()):
        if counted.kept[low:high].any() or counted.earlier[low] >= 0 or counted.dialect.counts_epochs:
            yield positions[low], _Printed((low, high), counted.earlier[low], bool(counted.training[low:high].any()))


class _Cutter:
    def __init__(self, bars: Table) -> None:
        self._bars = bars
        self._launches: list[Launch] = []
        self._by_track: dict[Track, Launch] = {}
        self._running: Launch | None = None  # The last to draw a bar or print a row.
        self._held: list[Mark] = []  # Said since the last step: about the running launch, or about the next.

    def finish(self) -> list[Launch]:
        if self._held:
            self._newest(self._held[0].position).marks += self._held
        for launch in self._launches:
            launch.marks.sort(key=lambda mark: mark.position)
        return self._launches

    def drawn(self, position: float, event: _Drawn) -> None:
        if event.track not in self._by_track:
            self._by_track[event.track] = self._drawer(event.track, position)
            self._by_track[event.track].track = event.track
        self._advance(self._by_track[event.track], position, event.moved)

    def printed(self, position: float, event: _Printed) -> None:
        launch = self._running
        if not launch or not self._goes_on(launch, position, event):
            launch = self._claim(position)
        if launch.rows and launch.rows[-1][1] == event.span[0]:
            launch.rows[-1] = launch.rows[-1][0], event.span[1]
        else:
            launch.rows.append(event.span)
        self._advance(launch, position, event.training)

    def marked(self, mark: Mark) -> None:
        if mark.error:
            self._blame(mark)
        elif mark.sign in STARTS or mark.sign is Sign.RESUME:
            self._begin(mark)
        elif mark.sign in _OF_THE_RUNNING or _LATE_FACTS & mark.facts.keys():
            launch = self._in_charge(mark.position)
            launch.marks.append(mark)
            launch.saved |= mark.sign is Sign.SAVE and "step" in mark.facts
        elif (newest := self._newest(mark.position)).stepped or newest.saved:
            self._held.append(mark)
        else:
            newest.marks.append(mark)

    def _drawer(self, track: Track, position: float) -> Launch:
        """Where the log has lost a bar's opening, the rows before its first draw are of the same launch."""
        launch = self._running
        if track.start is None and launch and launch is self._launches[-1] and not (launch.track or launch.failed):
            return launch
        return self._claim(position)

    def _goes_on(self, launch: Launch, position: float, event: _Printed) -> bool:
        falls = bool(launch.rows) and event.falls_from >= launch.rows[0][0]
        if launch.track:
            return not falls or launch.track.last > position
        newest = self._launches[-1]
        return not falls and (newest is launch or newest.stepped or newest.doomed)

    def _begin(self, mark: Mark) -> None:
        newest = self._newest(mark.position)
        stage = STARTS.index(mark.sign) if mark.sign in STARTS else None
        if stage is None:
            anew = newest.failed and newest.shows(Sign.RESUME)
        elif newest.failed:
            anew = stage <= max(newest.stage, STARTS.index(Sign.COMMAND))
        else:  # Each rank prints its own arguments and banner.
            anew = stage < newest.stage or (mark.sign is Sign.SHELL and newest.stage >= 0)
        if anew or newest.stepped or newest.track or newest.doomed or newest.saved:
            newest = self._open(mark.position)
        newest.stage = max(newest.stage, -1 if stage is None else stage)
        newest.marks.append(mark)

    def _blame(self, mark: Mark) -> None:
        assert mark.error
        launch = self._in_charge(mark.position)
        if launch.failed or self._survives(launch, mark.position):
            # Another launch that is still starting may have died beside it.
            others = [each for each in self._waiting() if not each.failed and (each.track or each.shows(Sign.SHELL))]
            if others and (not launch.failed or mark.error.weight in (*_CAUSES, Weight.OPENING)):
                launch = max(others, key=lambda each: each.active)
        launch.marks.append(mark)
        launch.failed |= mark.error.weight in _CAUSES
        launch.doomed |= mark.error.is_notice or mark.error.failure.cause is Cause.USAGE_ERROR

    def _survives(self, launch: Launch, position: float) -> bool:
        if not launch.track:
            return False
        drawn = max(0, int(self._bars[POSITION].searchsorted(position)) - 1)
        before = max((min(high - 1, drawn) for low, high in launch.track.spans if low <= drawn), default=drawn)
        return bool(launch.track.last > position and launch.track.step > self._bars[STEP][before] + 1)

    def _in_charge(self, position: float) -> Launch:
        """The launch that last showed life."""
        newest = self._newest(position)
        return self._running if self._running and self._running.active > newest.start else newest

    def _advance(self, launch: Launch, position: float, stepped: bool) -> None:
        self._running, launch.active = launch, position
        if stepped:
            launch.stepped, launch.failed = True, False
            launch.marks += self._held
            self._held = []

    def _claim(self, position: float) -> Launch:
        """The launch that now begins to train: the newest, unless several were started at once."""
        for launch in reversed(self._waiting()):
            beside = launch.shows(Sign.SHELL) and not launch.failed and not self._launches[-1].rows
            if not launch.track and launch is not self._running and (launch is self._launches[-1] or beside):
                return launch
        return self._open(position)

    def _waiting(self) -> list[Launch]:
        return [launch for launch in self._launches[-_WAITING:] if not launch.stepped and not launch.doomed]

    def _newest(self, position: float) -> Launch:
        return self._launches[-1] if self._launches else self._open(position)

    def _open(self, position: float) -> Launch:
        self._launches.append(Launch(position, position, marks=self._held))
        self._held = []
        return self._launches[-1]
