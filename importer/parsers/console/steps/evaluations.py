"""The steps of evaluations and of the closing summary, once the training's own rows have theirs."""

import numpy as np

from importer.model import Integers
from importer.model.unplaced import UNKNOWN, Role
from importer.parsers.console.steps.evidence import Evidence
from importer.parsers.console.steps.fit import roundest, training_steps
from importer.parsers.console.tape import MAX_STEP


def all_steps(evidence: Evidence) -> tuple[Integers, bool]:
    """The step of every row, and whether more than arithmetic vouches for all of them."""
    roles = evidence.unplaced.roles
    steps = evidence.known.copy()
    training = np.flatnonzero(roles == Role.TRAINING)
    steps[training], vouched = training_steps(evidence)
    if (steps == UNKNOWN).any():
        placer = _Placer(evidence, steps, training)
        for row in np.flatnonzero(steps == UNKNOWN).tolist():
            steps[row], sure = placer.place(row)
            vouched &= sure
    return steps, vouched


class _Placer:
    def __init__(self, evidence: Evidence, steps: Integers, training: Integers) -> None:
        self._evidence, self._steps, self._training = evidence, steps, training
        self._roles = evidence.unplaced.roles
        self._others = np.unique(np.nan_to_num(evidence.epochs[self._roles == Role.OTHER]))
        self._by_epoch = len(self._others) > 0 and bool(np.abs(self._others - self._others.round()).max() < 0.011)
        self._scale, self._doubt = self._steps_per_epoch()
        self._interval = self._evaluation_interval()

    def place(self, row: int) -> tuple[int, bool]:
        evidence = self._evidence
        low = int(self._steps[row - 1]) if row else evidence.unplaced.resumed_from or 0
        if self._roles[row] == Role.TWIN or (evidence.summary is not None and row > evidence.summary):
            return low, True
        epoch = evidence.epochs[row]
        guess = low if np.isnan(epoch) else min(epoch * self._scale, MAX_STEP)
        margin = 1 + self._scale * evidence.blur[row] + self._doubt * guess
        if self._roles[row] == Role.SUMMARY:
            return self._last_step(low, guess, margin)
        if row and self._roles[row - 1] == Role.OTHER and epoch == evidence.epochs[row - 1]:
            return low, True  # Another evaluation set.
        high = self._highest(row, low)
        for step, sure in self._choices(row, low, guess):
            if low <= step <= high and abs(step - guess) <= margin:
                return step, sure
        return min(max(round(guess), low), high), False

    def _choices(self, row: int, low: int, guess: float) -> list[tuple[int, bool]]:
        evidence = self._evidence
        choices: list[tuple[int, bool]] = []
        if interval := evidence.plan.eval_interval:
            choices += [(round(guess / interval) * interval, True), (-(-low // interval) * interval, True)]
        later = evidence.redraws[evidence.redraws.searchsorted(low, "right") :][:8]
        regular = round(guess / self._interval) * self._interval if self._interval and not self._by_epoch else None
        nearest_first = sorted(later.tolist(), key=lambda step: (step != regular, abs(step - guess)))
        if low == regular and len(evidence.redraws):
            choices.append((low, True))
        choices += [(step, True) for step in nearest_first]
        same_epoch = row > 0 and evidence.epochs[row - 1] == evidence.epochs[row]
        if same_epoch and (len(evidence.redraws) or not self._by_epoch or round(guess) == low):
            choices.append((low, True))
        if regular is not None:
            choices.append((regular, False))
        return choices

    def _highest(self, row: int, low: int) -> int:
        """An evaluation follows the training's row of the same step, unless that row closes an epoch."""
        following, epochs = self._training[self._training.searchsorted(row) :][:1], self._evidence.epochs
        comes_first = row == 0 or epochs[row - 1] != epochs[row]
        bounds = [int(self._steps[each]) - int(not comes_first or epochs[each] != epochs[row]) for each in following]
        ceiling = int(self._evidence.unplaced.ceilings[row])
        bounds += [ceiling if ceiling != UNKNOWN else self._evidence.total or MAX_STEP]
        return max(low, min(bounds))

    def _last_step(self, low: int, guess: float, margin: float) -> tuple[int, bool]:
        evidence = self._evidence
        if evidence.reached:
            return max(low, evidence.reached), True
        if evidence.total and abs(evidence.total - guess) <= margin + 0.02 * guess:
            return max(low, evidence.total), True
        return max(low, round(guess)), False

    def _steps_per_epoch(self) -> tuple[float, float]:
        """With its relative error. A witness's figure is exact, if the rows that are placed bear it out."""
        evidence = self._evidence
        placed = np.flatnonzero((self._steps > 0) & (evidence.epochs > 0))
        if len(placed):
            step, epoch, blur = self._steps[placed[-1]], evidence.epochs[placed[-1]], evidence.blur[placed[-1]]
            total = evidence.total or 0
            whole = [total / epochs] if (epochs := round(total * epoch / step)) else []
            scales = [*evidence.scales, *whole, round(step / epoch), step / epoch]
            fitting = (scale for scale in scales if abs(step - epoch * scale) <= 1e-6 + 1.001 * scale * blur)
            return float(next(fitting)), blur / epoch
        if evidence.scales:
            return evidence.scales[0], 0.02
        last = float(self._others[-1]) if len(self._others) else 0
        if last > 0 and (end := evidence.redraws[: len(self._others)][-1:]).size:
            return float(end[0]) / last, 0.02
        gaps = np.diff(self._others, prepend=0)
        return (1 / float(gaps[gaps > 0].min()) if last > 0 else 1.0), 0.0

    def _evaluation_interval(self) -> int | None:
        if len(self._others) < 2:
            return None
        interval = min(float(np.ptp(self._others)) / (len(self._others) - 1) * self._scale, MAX_STEP)
        return roundest(interval, 0.03 * interval + self._scale * float(self._evidence.blur.max()) / len(self._others))
