"""The run that MLflow should hold for a training, or for one of its launches."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from importer import story
from importer.model import Launch, Outcome, Training
from importer.uploader.mapping import bookkeeping, spelling, tags
from importer.uploader.mapping.content import Content
from importer.uploader.mapping.mapped_training import MappedTraining
from importer.uploader.mapping.tags import Facts, Role

LONGEST_NAME = 250


@dataclass(frozen=True)
class Bundle:
    """Artifacts that are uploaded together, whenever their digest changes."""

    digest: str
    files: Callable[[], Mapping[str, bytes | Path]]


@dataclass(frozen=True, eq=False)
class WantedRun:
    content: Content
    status: str
    ended: int
    facts: Facts  # Tags that are always ours.
    editable: Mapping[str, str]  # Tags that are ours until a user edits them, name and description included.
    artifacts: Mapping[str, Bundle] = field(default_factory=dict)
    held_after: int | None = None  # Later points are not sent yet.
    held_params: frozenset[str] = frozenset()


def as_live(training: Training) -> Training:
    """A training whose files are still changing: where they tell of no end, it is running."""
    if training.outcome not in (Outcome.UNFINISHED, Outcome.UNKNOWN):
        return training
    launches = list(training.launches)
    for index in reversed(range(len(launches))):  # A launch that failed at once may be newer than the one that runs.
        if launches[index].failure is None:
            launches[index] = replace(launches[index], outcome=Outcome.RUNNING)
            break
    return replace(training, outcome=Outcome.RUNNING, launches=tuple(launches))


def nested_launches(training: Training) -> list[Launch]:
    return [launch for launch in training.launches if launch.series] if training.rolled_back else []


def for_training(
    mapped: MappedTraining, run_id: str, links: Mapping[int, str], live: bool, superseded: bool
) -> WantedRun:
    """`links` gives the address of each nested run, by launch number. `superseded` says that it has lost a run."""
    training = mapped.training
    artifacts = story.artifacts(training)
    editable = tags.of_columns(training) | {
        tags.NAME: name_of(training),
        tags.NOTE: spelling.text(story.describe(training, links, run_id)),
    }
    if tables := [{"path": artifact.path, "type": "table"} for artifact in artifacts if artifact.is_table]:
        editable[tags.TABLES] = json.dumps(tables)
    return WantedRun(
        mapped.content,
        tags.STATUSES[training.outcome],
        training.ended,
        tags.of_training(training, mapped.keys) | {tags.ROLE: Role.TRAINING.value},
        editable,
        {artifact.path: _bundle(artifact) for artifact in artifacts},
        held_after=_safe_step(training, superseded) if live else None,
        held_params=mapped.provisional_params if live else frozenset(),
    )


def for_launch(mapped: MappedTraining, launch: Launch, parent_id: str) -> WantedRun:
    training = mapped.training
    place = {tags.ROLE: Role.LAUNCH.value, tags.PARENT: parent_id, bookkeeping.FIRST_POINT: first_point(launch)}
    note = spelling.text(story.describe_launch(training, launch))
    return WantedRun(
        mapped.launch_content(launch),
        tags.STATUSES[launch.outcome],
        launch.ended,
        tags.of_launch(training, launch) | place,
        tags.of_columns(training) | {tags.NAME: name_of(training, launch), tags.NOTE: note},
    )


def name_of(training: Training, launch: Launch | None = None) -> str:
    suffix = f" (launch {launch.number})" if launch else ""
    return spelling.text(training.name, LONGEST_NAME - len(suffix)) + suffix


def first_point(launch: Launch) -> str:
    return f"{min(int(points.steps[0]) for points in launch.series.values())}:{launch.digest}"


def _safe_step(training: Training, superseded: bool) -> int | None:
    """For a training that has taken points back before, the newest step that it cannot take back again."""
    if not training.rolled_back:  # Some writers log one step over and over, until the next begins.
        return training.last_step - 1 if superseded and training.last_step else None
    saved = [checkpoint.step for checkpoint in training.checkpoints]
    resumed = [launch.abandoned_after for launch in training.launches if launch.abandoned_after is not None]
    return max((step for step in saved + resumed if step <= (training.last_step or 0)), default=None)


def _bundle(artifact: story.Artifact) -> Bundle:
    return Bundle(hashlib.sha256(artifact.content).hexdigest()[:8], lambda: {artifact.path: artifact.content})
