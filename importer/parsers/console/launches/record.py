"""One launch's part of a tape, in the forms that its trace is made from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from importer.model import Floats, Integers
from importer.model.unplaced import Role
from importer.parsers.console.knowledge.dialects import TRAINER
from importer.parsers.console.launches.counting import Counted
from importer.parsers.console.launches.cutting import Launch
from importer.parsers.console.launches.facts import Facts
from importer.parsers.console.rows import indices
from importer.parsers.console.tape import MAX_STEP, POSITION, STEP, Mark, Sign, Table


@dataclass(eq=False)
class Record:
    launch: Launch
    counted: Counted
    bars: Table

    def marks(self, sign: Sign) -> list[Mark]:
        return [mark for mark in self.launch.marks if mark.sign is sign]

    @cached_property
    def rows(self) -> Integers:
        rows = indices(self.launch.rows)
        return rows[self.counted.kept[rows]]

    @cached_property
    def draws(self) -> Integers:
        """The samples of its training bar."""
        return indices(self.launch.track.spans if self.launch.track else ())

    @cached_property
    def progress(self) -> tuple[Floats, Floats]:
        """Positions, and the count shown at each. Rows may come late, so a bar is the better witness."""
        if self.launch.track:
            return self.bars[POSITION][self.draws], self.bars[STEP][self.draws]
        positions = self.counted.rows.positions[self.rows]
        if self.counted.dialect is TRAINER:
            return positions, np.cumsum(self.counted.training[self.rows], dtype=float)
        return positions, self.counted.steps[self.rows]

    @cached_property
    def began_at(self) -> float:
        return float(self.progress[0][0]) if len(self.progress[0]) else np.inf

    @cached_property
    def finished_at(self) -> float | None:
        places = [float(mark.position) for mark in self.marks(Sign.FINISH)]
        if self.counted.dialect is TRAINER:
            places += self.counted.rows.positions[self.rows[self.counted.roles[self.rows] == Role.SUMMARY]].tolist()
        elif self._evaluated_afterwards:
            places.append(float(self.counted.rows.positions[self.launch.rows[-1][1] - 1]))
        return min(places, default=None)

    @property
    def _evaluated_afterwards(self) -> bool:
        """Keras stops early without a word. But a result that belongs to no epoch shows that `fit` has returned."""
        rows = indices(self.launch.rows)
        spare = rows[~self.counted.kept[rows] & (self.counted.seconds[rows] >= 0)]
        # One that follows an earlier epoch too is a callback's.
        following = spare[self.counted.kept[spare - 1]]
        return bool(len(following) and len(self.rows) and following[0] > self.rows[-1] and spare[-1] == rows[-1])

    @cached_property
    def facts(self) -> Facts:
        return Facts.of(self.launch.marks, self.began_at)

    @cached_property
    def by_trainer(self) -> bool:
        return self.counted.dialect is TRAINER and not self.facts.plans_iterations

    @cached_property
    def began_training(self) -> bool:
        track = self.launch.track
        shown = self.counted.training[self.rows].any() or (track is not None and track.proven)
        return bool(shown or self.facts.plans_iterations or self.launch.shows(Sign.BANNER))

    @property
    def total(self) -> int | None:
        """The last step, as its bar or its rows show it."""
        if self.launch.track:
            return self.launch.track.total
        totals = self.counted.totals[indices(self.launch.rows)]
        return next(map(int, totals[(totals > 0) & (totals < MAX_STEP)][-1:]), None)
