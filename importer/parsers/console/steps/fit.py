"""The steps of a Trainer's rows, which it prints without them.

No single witness can be trusted: a bar may run ahead of buffered rows, the epoch is rounded, rows get lost, and the
arguments may be those of another launch. So each witness proposes steps, and the proposal that contradicts the least of
all the evidence wins.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from importer.model import Integers, distinct
from importer.model.unplaced import UNKNOWN, Role
from importer.parsers.console.steps.digits import intervals_in_digits
from importer.parsers.console.steps.evidence import Evidence
from importer.parsers.console.tape import MAX_STEP

_FEW_STEPS = 4
_LIKELY_EPOCHS = (1, 2, 3, 4, 5, 6, 8, 10, 15, 20, 25, 30, 40, 50, 100)


def training_steps(evidence: Evidence) -> tuple[Integers, bool]:
    """The steps of the training's own rows, and whether more than arithmetic vouches for them."""
    rows = np.flatnonzero(evidence.unplaced.roles == Role.TRAINING)
    if (evidence.known[rows] != UNKNOWN).all():
        return evidence.known[rows], True
    fit = _Fit(evidence, rows)
    best, least = np.arange(1, len(rows) + 1), np.inf
    for proposal in fit.proposals():
        steps = np.where(fit.known != UNKNOWN, fit.known, proposal)
        contradiction = fit.contradiction(proposal)
        if not contradiction and fit.vouched(steps):
            return steps, True
        if (cost := contradiction + fit.lateness(steps) + fit.oddness(steps)) < least - 1e-9:
            best, least = steps, cost
    return best, bool(np.isin(best, evidence.redraws).all() and least < 1)


def roundest(value: float, margin: float) -> int:
    """People choose round intervals."""
    units = (unit * 10**power for power in range(6, -1, -1) for unit in (5, 1))
    near = (round(value / unit) * unit for unit in units)
    return max(1, next((each for each in near if each and abs(each - value) <= margin), round(value)))


class _Fit:
    def __init__(self, evidence: Evidence, rows: Integers) -> None:
        self.evidence = evidence
        self.count = len(rows)
        self.known = evidence.known[rows]
        self.redrawn_for = evidence.redrawn_for[rows]
        self.epochs, self.blur = np.nan_to_num(evidence.epochs[rows]), evidence.blur[rows]
        self.ceilings = evidence.unplaced.ceilings[rows]
        self.nearest = np.where(self.ceilings == UNKNOWN, evidence.reached or UNKNOWN, self.ceilings)
        skip = int(self.count > 2)  # The first row may be that of step 1, whatever the interval.
        self.gaps = self.count - 1 - skip
        self.stride = (self.epochs[-1] - self.epochs[skip]) / self.gaps if self.gaps else self.epochs[0]

    def proposals(self) -> Iterator[Integers]:
        evidence = self.evidence
        if (self.redrawn_for > 0).all():
            yield self.redrawn_for
        if len(evidence.redraws) >= self.count:
            yield evidence.redraws[: self.count]
        intervals = list(dict.fromkeys(self._intervals()))
        for interval in intervals:
            yield from self._grids(interval)
        if (self.nearest != UNKNOWN).all():
            yield self.nearest
        for scale in evidence.scales or self._guessed_scales():
            for interval in (*intervals[:2], 1):
                multiples = np.round(np.minimum(self.epochs * scale, MAX_STEP) / interval)
                yield np.maximum(multiples * interval, 1).astype(np.int64)

    def contradiction(self, steps: Integers) -> float:
        """The share of rows that each piece of evidence speaks against, weighted by how seldom it errs."""
        evidence, unplaced = self.evidence, self.evidence.unplaced
        outside = (steps <= (unplaced.resumed_from or 0)) | (steps > (evidence.total or MAX_STEP))
        against: list[tuple[float, np.ndarray]] = [
            (8, (self.known != UNKNOWN) & (steps != self.known)),
            (4, np.append(False, np.diff(steps) <= 0)),
            (3, outside | ((self.ceilings != UNKNOWN) & (steps > self.ceilings))),
            (1, self._off_the_epochs(steps)),
            (1, np.array([self._off_the_scales(steps)])),
        ]
        if len(evidence.redraws):
            against.append((3, ~np.isin(steps, evidence.redraws) & (steps <= (evidence.reached or 0))))
        if evidence.reached:
            against += [(1, steps > evidence.reached * 1.1 + 10), (0.5, steps > evidence.reached)]
        if evidence.plan.interval:
            against.append((2, (steps % evidence.plan.interval != 0) & (steps != 1)))
        return float(sum(weight * rows.mean() for weight, rows in against))

    def vouched(self, steps: Integers) -> bool:
        """Each step had a redraw and none was passed over, or they are the intervals that the arguments name."""
        redraws, interval = self.evidence.redraws, self.evidence.plan.interval
        if len(redraws):
            passed = np.setdiff1d(redraws[redraws <= steps[-1]], steps, assume_unique=True)
            others = np.count_nonzero(self.evidence.unplaced.roles == Role.OTHER)
            return bool(np.isin(steps, redraws).all() and len(passed) <= others)
        return bool(interval and (np.diff(steps[steps > 1]) == interval).all())

    def lateness(self, steps: Integers) -> float:
        """Among equals, the rows are best placed close to the bars beside them."""
        near = self.nearest != UNKNOWN
        distance = np.abs(self.nearest[near] - steps[near]) / np.maximum(np.maximum(self.nearest[near], steps[near]), 1)
        return 0.2 * float(distance.mean()) if near.any() else 0.0

    def oddness(self, steps: Integers) -> float:
        """Among equals: people log at one round interval or once an epoch, and plan whole epochs."""
        gaps = np.diff(steps[steps > 1])
        interval = int(np.median(gaps)) if len(gaps) else int(steps[-1])
        by_epoch = abs(self.epochs[-1] - round(self.epochs[-1])) <= self.blur[-1] and self.stride > 0.5
        irregular = float(np.mean(gaps[:-1] != interval)) if len(gaps) > 1 else 0.0
        unround = interval > 10 and interval % 5 != 0 and not by_epoch
        return 0.5 * irregular + 0.1 * self._ends_within_an_epoch(steps) + 0.02 * unround

    def _intervals(self) -> Iterator[int]:
        evidence = self.evidence
        if evidence.plan.interval:
            yield evidence.plan.interval
        for seen in (evidence.redraws, distinct(self.known[self.known != UNKNOWN]), distinct(self.ceilings)):
            if len(seen) > 2:
                gaps, counts = np.unique(np.diff(seen), return_counts=True)
                yield from gaps[np.argsort(-counts, kind="stable")][:1].tolist()
                yield from [int(gaps[-1])] if seen is evidence.redraws else []
        for scale in evidence.scales or self._guessed_scales():
            if 0 < (interval := self.stride * scale) < MAX_STEP:
                yield roundest(interval, scale * 2 * self.blur[-1] / max(self.gaps, 1) + interval * 0.03)
                yield max(1, round(interval))
        if len(bounded := np.flatnonzero(self.ceilings > 0)):
            yield max(1, int(self.ceilings[bounded[-1]]) // (int(bounded[-1]) + 1))
        smallest = self._smallest_interval()
        yield next((each for each in intervals_in_digits(self.epochs, self.blur) if each >= smallest), smallest)

    def _smallest_interval(self) -> int:
        """With nothing to go by, rows count from 1, in steps fine enough to keep evaluations apart."""
        epochs, roles = self.evidence.epochs, self.evidence.unplaced.roles
        between = np.setdiff1d(epochs[(roles == Role.OTHER) & (epochs > 0) & (epochs < self.epochs[-1])], self.epochs)
        return 1 + int(np.bincount(np.sort(self.epochs).searchsorted(between)).max(initial=0))

    def _guessed_scales(self) -> list[float]:
        total = self.evidence.total
        return [total / epochs for epochs in _LIKELY_EPOCHS if epochs >= self.epochs[-1] - 0.01] if total else []

    def _grids(self, interval: int) -> Iterator[Integers]:
        unplaced = self.evidence.unplaced
        grid = np.arange(self.count) * interval
        after = [unplaced.resumed_from, unplaced.asked_from, 0]
        after += [step - 1 for step, _ in unplaced.bar.first_draws[:1]] if unplaced.bar else []
        firsts = [(step // interval + 1) * interval for step in after if step is not None]
        if self.stride > 0 and (before := self.epochs[0] / self.stride) < MAX_STEP / interval:
            firsts.append(max(1, round(before)) * interval)
        firsts += (self.known - grid)[self.known != UNKNOWN][:1].tolist()
        for first in dict.fromkeys(firsts):
            yield first + grid
        if interval > 1:
            yield np.maximum(grid, 1)

    def _off_the_epochs(self, steps: Integers) -> np.ndarray:
        """Steps and epochs grow in proportion."""
        if self.epochs[-1] <= self.blur[-1]:
            return np.zeros(1)
        scale = steps[-1] / self.epochs[-1]
        slack = 1 if scale > _FEW_STEPS else 0.25  # An epoch's last step may be a partial one.
        margin = slack + scale * (self.blur + self.blur[-1] * self.epochs / self.epochs[-1])
        return np.asarray(np.abs(steps - self.epochs * scale) > margin)

    def _ends_within_an_epoch(self, steps: Integers) -> bool:
        if self.evidence.scales or not (total := self.evidence.total):
            return False
        planned, blur = (total * each[-1] / max(steps[-1], 1) for each in (self.epochs, self.blur))
        return bool(abs(planned - round(planned)) > blur + 0.005 * planned)

    def _off_the_scales(self, steps: Integers) -> bool:
        """The plan's figure is rough, since the last step of an epoch may be a partial one."""
        epoch, blur, scales = self.epochs[-1], self.blur[-1], self.evidence.scales
        return bool(scales) and all(
            abs(steps[-1] - epoch * scale) > 1 + epoch + scale * (blur + 0.04 * epoch) for scale in scales
        )
