"""One launch of a log -> its trace."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from importer.model import Cause, Ending, Failure, Floats, Integers, Outcome, Save, Series, Trace
from importer.model.unplaced import UNKNOWN, Bar, Role, Unplaced
from importer.parsers.console.counting import Counted
from importer.parsers.console.dialects import TRAINER, TRAINER_QUOTED
from importer.parsers.console.facts import Facts
from importer.parsers.console.failures import root_cause
from importer.parsers.console.launches import Launch
from importer.parsers.console.placing import placed, plan_of
from importer.parsers.console.rows import filled_times, indices, series_at
from importer.parsers.console.tape import ELAPSED, POSITION, SECONDS, STEP, WIPED, Mark, Sign, Table
from importer.parsers.console.tracks import redraws_around
from importer.parsers.rows import Cells

_CLOCK_POINTS = 4096
_FIRST_DRAWS = 3
_LAST_GASP = 1  # Steps that a launch may still show after its fatal error: a closing bar, a rank that ran ahead.
_GRACE = 50  # And after the scheduler's notice.


@dataclass(eq=False)
class Telling:
    """A launch with the parts of the tape that it refers to."""

    launch: Launch
    counted: Counted
    bars: Table
    path: str

    def trace(self, earlier_saves: Sequence[int]) -> Trace:
        dialect, track = self.counted.dialect, self.launch.track
        totals = self.counted.totals[self._all_rows]
        total = track.total if track else next(map(int, totals[~np.isnan(totals)][-1:]), None)
        started, ended = self._period()
        trace = Trace(
            rounding=dialect.rounding,
            counts_epochs=dialect.counts_epochs,
            setup=self._facts.setup(total, self.path),
            began_training=self.began_training,
            resumed_checkpoint=self._facts.said.get("checkpoint"),
            started=started,
            ended=ended,
            saves=self._saves(),
            rank_memory=self._memory(),
        )
        trainer = dialect is TRAINER and not self._is_megatron
        trace = self._of_trainer(trace, earlier_saves) if trainer else self._with_steps(trace)
        return self._ended(trace)

    @cached_property
    def began_training(self) -> bool:
        track = self.launch.track
        shown = self.counted.training[self._rows].any() or (track is not None and track.proven)
        return bool(shown or self._is_megatron or self.launch.shows(Sign.BANNER))

    @cached_property
    def _is_megatron(self) -> bool:
        params = self._facts.params
        return (
            "train_iters" in params
            and params["train_iters"] != "0"
            and params.get("skip_train") != "True"
            and (params["train_iters"] != "None" or params.get("train_samples", "None") != "None")
        )

    @cached_property
    def _all_rows(self) -> Integers:
        return indices(self.launch.rows)

    @cached_property
    def _rows(self) -> Integers:
        return self._all_rows[self.counted.kept[self._all_rows]]

    @cached_property
    def _draws(self) -> Integers:
        return indices(self.launch.track.spans if self.launch.track else ())

    @cached_property
    def _progress(self) -> tuple[Floats, Floats]:
        """Positions, and the step shown at each. Rows may come late, so a bar is the better witness."""
        if self.launch.track:
            return self.bars[POSITION][self._draws], self.bars[STEP][self._draws]
        if self.counted.dialect is TRAINER:
            return self.counted.rows.positions[self._rows], np.cumsum(self.counted.training[self._rows], dtype=float)
        return self.counted.rows.positions[self._rows], self.counted.steps[self._rows]

    @cached_property
    def _began(self) -> float:
        return float(self._progress[0][0]) if len(self._progress[0]) else np.inf

    @cached_property
    def _facts(self) -> Facts:
        return Facts.of(self.launch.marks, self._began)

    @cached_property
    def _finished_at(self) -> float | None:
        places = [float(mark.position) for mark in self._marks(Sign.FINISH)]
        if self.counted.dialect is TRAINER:
            places += self.counted.rows.positions[self._rows[self.counted.roles[self._rows] == Role.SUMMARY]].tolist()
        return min(places, default=None)

    def _marks(self, sign: Sign) -> list[Mark]:
        return [mark for mark in self.launch.marks if mark.sign is sign]

    def _of_trainer(self, trace: Trace, earlier_saves: Sequence[int]) -> Trace:
        rows = self._rows if self.began_training or not self.launch.shows(Sign.INFERENCE) else self._rows[:0]
        positions = self.counted.rows.positions[rows]
        unplaced = Unplaced(
            rows={key: Series(*cells) for key, cells in self.counted.rows.cells(rows).items()},
            roles=self.counted.roles[rows],
            known=self._known(rows),
            ceilings=self._ceilings(positions),
            times=filled_times(self.counted.times[rows]),
            bar=self._bar(),
            interval=self._facts.count("logging_steps"),
            resumed_from=self._facts.count("step"),
            asked_from=self._facts.count("asked") or _checkpoint_step(self._facts.params.get("resume_from_checkpoint")),
            restored=any(mark.position < self._began for mark in self._marks(Sign.RESTORED)),
        )
        quoted = any(shape.quoted for shape in self.counted.rows.tables)
        rounding = TRAINER_QUOTED if quoted else trace.rounding
        trace = replace(trace, unplaced=unplaced, rounding=rounding, elapsed=self._bar_clock(trace.started))
        trace = placed(trace, plan_of(trace.setup, unplaced), saves=earlier_saves)
        return trace if self.began_training else replace(trace, series={}, first_step=None, last_step=None)

    def _known(self, rows: Integers) -> Integers:
        stated = self.counted.steps[rows]
        training = stated[self.counted.roles[rows] == Role.TRAINING]
        counts = (np.diff(training) > 0).all() and not np.isnan(training).any()
        known = np.where(counts & (stated >= 0) & (stated < 2**53), stated, UNKNOWN).astype(np.int64)
        single = np.flatnonzero(self.counted.roles[rows] != Role.TWIN)
        redraws = redraws_around(self.bars, self.counted.rows.positions[rows[single]])
        if len(self._draws):
            # Where an evaluation's bar was redrawn first, the training's is the next.
            own = self._draws[np.minimum(self._draws.searchsorted(redraws), len(self._draws) - 1)]
            found = (redraws >= 0) & (self.bars[WIPED][own] == self.bars[WIPED][redraws])
            known[single[found]] = self.bars[STEP][own[found]]
        return known

    def _ceilings(self, rows: Floats) -> Integers:
        positions, steps = self._progress
        if not self.launch.track:
            saves = [mark for mark in self._marks(Sign.SAVE) if "step" in mark.facts]
            positions = np.array([mark.position for mark in saves], np.float64)
            steps = np.array([min(float(mark.facts["step"]), 1e15) for mark in saves])
        return np.append(steps, UNKNOWN)[positions.searchsorted(rows)].astype(np.int64)

    def _bar(self) -> Bar | None:
        if not (track := self.launch.track):
            return None
        steps = self.bars[STEP][self._draws].astype(np.int64)
        redrawn = ~np.isnan(self.bars[WIPED][self._draws])
        advances = np.flatnonzero(~redrawn & (np.diff(steps, prepend=track.start or 0) > 0))[:_FIRST_DRAWS]
        first_draws = tuple(
            zip(steps[advances].tolist(), self.bars[ELAPSED][self._draws[advances]].tolist(), strict=True)
        )
        reached = int(track.step) if track.moved else None
        return Bar(
            track.total, track.start, first_draws, np.unique(steps[redrawn & (steps > 0)]), reached, track.proven
        )

    def _bar_clock(self, started: int | None) -> Series | None:
        timed = self._draws[~np.isnan(self.bars[ELAPSED][self._draws])]
        if not len(timed):
            return None
        timed = np.append(timed[: -1 : len(timed) // _CLOCK_POINTS + 1], timed[-1])
        return Series.of(self.bars[STEP][timed], self.bars[ELAPSED][timed] + self._warm_up(started))

    def _with_steps(self, trace: Trace) -> Trace:
        rows, dialect = self._rows, self.counted.dialect
        if dialect is TRAINER:
            rows = rows[:0]
        cells = self.counted.rows.cells(rows)
        for key in cells.keys() & dialect.placeholders:
            numbers, values = cells[key]
            real = (values >= 0) | (values != np.floor(values))
            cells[key] = numbers[real], values[real]
        steps = self.counted.steps[rows].astype(np.int64)
        times = filled_times(self.counted.times[rows])
        resumed, resumed_from = self._resume(steps)
        return replace(
            trace,
            series=series_at(cells, steps, times),
            resumed=resumed,
            resumed_from=resumed_from,
            elapsed=self._paced_clock(cells, steps, resumed_from, trace.started) if times is None else None,
        )

    def _resume(self, steps: Integers) -> tuple[bool | None, int | None]:
        first = self._facts.count("first")
        if first is not None:
            return first > 1, first - 1 if first > 1 else None
        if self.launch.shows(Sign.RESUME):
            return True, self._facts.count("step") or next(map(int, steps[:1]), None) or None
        counted = np.unique(steps[:64])
        from_the_start = len(counted) and counted[0] <= (counted[1] - counted[0] if len(counted) > 1 else 1)
        return (False if from_the_start or self.launch.shows(Sign.FRESH) else None), None

    def _paced_clock(
        self, cells: dict[str, Cells], steps: Integers, start: int | None, started: int | None
    ) -> Series | None:
        pace = self.counted.dialect.pace
        if pace and (key := next((key for key in cells if re.fullmatch(pace[0], key)), None)):
            paces = Series.of(steps[cells[key][0]], cells[key][1] * pace[1])
        else:
            paces = Series.of(steps, self.counted.seconds[self._rows][: len(steps)])
        paces = paces[(paces.values >= 0) & (paces.values < 1e7)]
        if not len(paces):
            return None
        strides = np.diff(paces.steps)
        first = paces.steps[0] - start if start else min(paces.steps[0], strides[0] if len(strides) else 1)
        return Series(paces.steps, np.cumsum(paces.values * np.append(max(first, 1), strides)) + self._warm_up(started))

    def _period(self) -> tuple[int | None, int | None]:
        times = [mark.time for mark in self.launch.marks if mark.time and mark.position < self._began]
        stamped = self.counted.times[self._rows]
        stamped = stamped[~np.isnan(stamped)]
        if not times and not len(stamped):
            return None, None
        times += [int(stamped.min()), int(stamped.max())] if len(stamped) else []
        later = [mark.time for mark in self.launch.marks if mark.time and mark.position >= self._began]
        return min(times), max(times + later) if later or len(stamped) or not self.launch.stepped else None

    def _warm_up(self, started: int | None) -> float:
        """The seconds from its start to the last time that it printed before it trained."""
        times = [mark.time for mark in self.launch.marks if mark.time and mark.position < self._began]
        return (times[-1] - started) / 1000 if started and times else 0

    def _saves(self) -> tuple[Save, ...]:
        positions, steps = self._progress
        counts = self.launch.track or self.counted.dialect is not TRAINER
        saves: dict[int, Save] = {}
        for mark in self._marks(Sign.SAVE):
            shown = int(positions.searchsorted(mark.position))
            if "step" in mark.facts:
                step = min(int(mark.facts["step"]), 10**15)
                saves[step] = Save(step, mark.facts.get("checkpoint"), mark.time)
            elif counts and shown and steps[shown - 1] and mark.position < (self._finished_at or np.inf):
                saves.setdefault(int(steps[shown - 1]), Save(int(steps[shown - 1]), None, mark.time))
        return tuple(saves.values())

    def _memory(self) -> tuple[dict[str, float], ...]:
        rows = ({**mark.facts, **mark.params} for mark in self._marks(Sign.MEMORY))
        by_rank = {int(row["rank"]): {key: float(value) for key, value in row.items()} for row in rows}
        return tuple(by_rank[rank] for rank in sorted(by_rank))

    def _ended(self, trace: Trace) -> Trace:
        planned, finished_at = trace.setup.planned_steps, self._finished_at
        short = planned is not None and (trace.last_step or 0) < planned
        failure = self._failure()
        stopped = failure is not None and failure.cause.outcome is Outcome.KILLED and short
        if finished_at is not None and not (stopped and self._position(failure) < finished_at):
            late = self._failure(after=finished_at)
            return replace(trace, ending=Ending.FINISHED, failure=late if late and late.while_saving else None)
        told = self.counted.dialect.marks_finish and (
            planned is not None or self.counted.dialect is TRAINER or bool(self.launch.marks)
        )
        return replace(trace, ending=Ending.OPEN if told else Ending.UNTOLD, failure=failure)

    def _position(self, failure: Failure | None) -> float:
        return next(
            mark.position
            for mark in self._marks(Sign.ERROR)
            if mark.error and failure and mark.error.failure.line == failure.line
        )

    def _failure(self, after: float = 0) -> Failure | None:
        """Of the errors that it did not outlive."""
        positions, steps = self._progress
        advances = positions[np.diff(steps, prepend=-1) > 0]
        after = max([after, *advances[:1], *(mark.position for mark in self._marks(Sign.BANNER)[:1])])
        errors = []
        for mark in self._marks(Sign.ERROR):
            assert mark.error
            notice = (
                mark.error.failure.cause in (Cause.TIMEOUT, Cause.PREEMPTED)
                or "CANCELLED" in mark.error.failure.message
            )
            if mark.position > after and len(advances) - advances.searchsorted(mark.position) <= (
                _GRACE if notice else _LAST_GASP
            ):
                errors.append(mark.error)
        failure = root_cause(errors)
        return failure and replace(failure, path=self.path)


def _checkpoint_step(path: str | None) -> int | None:
    found = re.search(r"checkpoint-(\d{1,15})/?$", path or "")
    return int(found[1]) if found else None
