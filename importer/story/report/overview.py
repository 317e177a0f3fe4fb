"""The report's sums over the whole archive, as HTML. No text from a file goes in here."""

from collections import Counter
from collections.abc import Sequence

from importer.model import Fate, Omission
from importer.story import wording
from importer.story.summary import Summary

_NOTHING = '<p class="nothing">None.</p>'


def period(trainings: Sequence[Summary]) -> str:
    if not trainings:
        return ""
    first = wording.day(min(training.started for training in trainings))
    last = wording.day(max(training.ended for training in trainings))
    return first if first == last else f"{first} to {last}"


def tiles(trainings: Sequence[Summary]) -> str:
    """The headline figures. Each sorts the list by its column."""
    launches = wording.count(sum(len(training.launches) for training in trainings), "launch", "launches")
    points = wording.count(sum(training.points for training in trainings), "point")
    losers = [training for training in trainings if training.steps_lost]
    hours = sum(training.seconds_lost for training in losers) / 3600
    clock = "partly estimated" if any(training.times_estimated for training in losers) else "by the logs' clocks"
    spare = wording.count(sum(training.spare_checkpoints for training in trainings), "checkpoint")
    figures = {
        "started": ("Trainings", f"{len(trainings):,}", f"{launches}, {points}"),
        "stepsLost": (
            "Steps lost to rollbacks",
            f"{sum(training.steps_lost for training in losers):,}",
            f"in {wording.count(len(losers), 'training')}",
        ),
        "timeLost": ("Hours lost to rollbacks", _hours(hours), f"wall time, {clock}"),
        "spare": (
            "Disk in spare checkpoints",
            wording.size(sum(training.spare_bytes for training in trainings)),
            f"{spare}, neither best nor last",
        ),
    }
    return "".join(
        f'<button class="tile" data-sort="{column}"><span>{label}</span><b>{figure}</b><small>{aside}</small></button>'
        for column, (label, figure, aside) in figures.items()
    )


def outcomes(trainings: Sequence[Summary]) -> str:
    counts = Counter(training.outcome for training in trainings)
    bars = (
        _bar(
            f'data-outcome="{outcome}"', outcome, outcome, amount, max(counts.values()), _share(amount, len(trainings))
        )
        for outcome, amount in counts.most_common()
    )
    return "".join(bars) or _NOTHING


def causes(trainings: Sequence[Summary]) -> str:
    """Counted by launch, since a training that was resumed hides its failures behind a good ending."""
    counts = Counter(launch.failure for training in trainings for launch in training.launches if launch.failure)
    final = Counter(training.failure for training in trainings)
    bars = (
        _bar(
            f'data-cause="{cause}"',
            wording.CAUSES[cause],
            cause.outcome,
            amount,
            max(counts.values()),
            f"{final[cause]:,} not retried" if final[cause] else "all retried",
        )
        for cause, amount in counts.most_common()
    )
    return "".join(bars) or _NOTHING


def fates(omissions: Sequence[Omission]) -> str:
    counts = Counter(omission.fate for omission in omissions)
    return "".join(
        f'<button class="chip" data-fate="{fate}">{counts[fate]:,} {fate}</button>' for fate in Fate if counts[fate]
    )


def _hours(hours: float) -> str:
    return "&lt; 0.1" if 0 < hours < 0.05 else f"{hours:,.{int(0 < hours < 100)}f}"


def _share(amount: int, total: int) -> str:
    return f"{amount / total:.0%}" if 200 * amount > total else "&lt; 1%"


def _bar(filters: str, label: str, colour: str, amount: int, most: int, aside: str) -> str:
    return (
        f'<button class="bar" {filters}><span>{label}</span>'
        f'<span><i class="{colour}" style="width:{amount / most:.1%}"></i></span>'
        f"<b>{amount:,}</b><small>{aside}</small></button>"
    )
