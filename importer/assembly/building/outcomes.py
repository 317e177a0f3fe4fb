"""How launches and their training ended, and whether the numbers blew up on the way."""

import re
from collections.abc import Sequence

import numpy as np

from importer.assembly.building.legs import Leg
from importer.assembly.building.survival import surviving
from importer.model import Ending, Failure, Mask, Metrics, Outcome, Series, Setup, loss_key
from importer.parsers.early_stop import ran_out_of_patience

Verdict = tuple[Outcome, Failure | None]

_GRADIENT_NORM = re.compile(r"(?:.*/)?grad(?:ient)?[-_ ]?norm", re.IGNORECASE)


def verdicts(legs: Sequence[Leg], setup: Setup) -> list[Verdict]:
    """One for each launch."""
    first = min((leg.start for leg in legs if leg.start is not None), default=1)
    last_to_step = _last_to_step(legs)
    if last_to_step.counts_epochs and ran_out_of_patience(surviving(legs), setup.params):
        last_to_step.ending = Ending.FINISHED
    return [_verdict(leg, setup, first, superseded=leg is not last_to_step) for leg in legs]


def training_verdict(legs: Sequence[Leg], each: Sequence[Verdict]) -> Verdict:
    """A launch that completes no step cannot undo a finish, but its failure ends a training that had none."""
    last_to_step = each[legs.index(_last_to_step(legs))]
    return last_to_step if last_to_step[0] is Outcome.FINISHED else each[-1]


def is_launch(leg: Leg) -> bool:
    """False for a file that shows only that some program ran."""
    began = any(account.trace.began_training for account in leg.accounts)
    return began or leg.start is not None or leg.failure is not None


def _last_to_step(legs: Sequence[Leg]) -> Leg:
    return next((leg for leg in reversed(legs) if leg.start is not None), legs[-1])


def _verdict(leg: Leg, setup: Setup, first: int, superseded: bool) -> Verdict:
    planned = _planned(leg, setup, first)
    finished = leg.ending is Ending.FINISHED or (planned is not None and leg.last is not None and leg.last >= planned)
    if leg.failure and (leg.failure.while_saving or not finished):
        return leg.failure.cause.outcome, leg.failure
    if finished:
        return Outcome.FINISHED, None
    can_tell = superseded or planned is not None or leg.ending is Ending.OPEN or leg.start is None
    return (Outcome.UNFINISHED if can_tell else Outcome.UNKNOWN), None


def _planned(leg: Leg, setup: Setup, first: int) -> int | None:
    if not leg.counts_epochs:
        return leg.setup.planned_steps or setup.planned_steps
    epochs = leg.setup.planned_epochs or setup.planned_epochs
    return leg.setup.planned_steps or (epochs - (first == 0) if epochs else None)


def diverged_at(series: Metrics) -> int | None:
    key = loss_key(series)
    if key is None:
        return None
    loss = series[key]
    onsets = [_onset(loss, ~np.isfinite(loss.values))]
    # The Trainer logs a loss that is not finite as 0.
    zero_from = _onset(loss, loss.values == 0)
    for name, points in series.items():
        broken = ~np.isfinite(points.values) if _GRADIENT_NORM.fullmatch(name) or name == "eval_loss" else None
        if broken is None or (onset := _onset(points, broken)) is None:
            continue
        if name == "eval_loss":
            onsets.append(zero_from and min(zero_from, onset))
        elif zero_from is not None or onset < points.steps[-1]:  # A lone overflow is how fp16 finds its scale.
            onsets.append(onset)
    return min((onset for onset in onsets if onset is not None), default=None)


def _onset(points: Series, broken: Mask) -> int | None:
    """The step from which every point is broken."""
    if not broken[-1]:
        return None
    return int(points.steps[0 if broken.all() else len(points) - broken[::-1].argmin()])
