"""The rows of a run's tables. A table has none where the description already says all."""

from collections.abc import Mapping
from typing import TypeAlias

from importer.model import Checkpoint, Launch, Training, loss_key
from importer.redaction import redact_params
from importer.story import facts, wording

Row: TypeAlias = Mapping[str, str | float | None]

_YES_OR_NO = {True: "yes", False: "no", None: None}


def checkpoint_rows(training: Training) -> list[Row]:
    if not (any(checkpoint.on_disk for checkpoint in training.checkpoints) or facts.spare_checkpoints(training)):
        return []
    score = (training.best.metric if training.best else None) or loss_key(training.series)
    return [_checkpoint_row(checkpoint, score, training.times_estimated) for checkpoint in training.checkpoints]


def launch_rows(training: Training) -> list[Row]:
    if len(training.launches) < 2 and not any(launch.settings for launch in training.launches):
        return []
    return [_launch_row(launch, training.times_estimated) for launch in training.launches]


def memory_rows(training: Training) -> list[Row]:
    return [
        {"rank": int(row["rank"])} | {key: row[key] for key in row if key != "rank"} for row in training.rank_memory
    ]


def _checkpoint_row(checkpoint: Checkpoint, score: str | None, times_estimated: bool) -> Row:
    """MLflow shows about six columns without scrolling, so those that choose a checkpoint come first."""
    time = checkpoint.time if checkpoint.on_disk or not times_estimated else None
    own: Row = {
        "step": checkpoint.step,
        "best": "best" if checkpoint.best else None,
        **({score: checkpoint.metrics.get(score)} if score else {}),
        "on disk": _YES_OR_NO[checkpoint.on_disk],
        "resumable": _YES_OR_NO[checkpoint.resumable],
        "bytes": checkpoint.size,
        "epoch": checkpoint.epoch,
        "time": None if time is None else wording.moment(time),
        "path": checkpoint.path,
    }
    return _followed_by(own, checkpoint.metrics)


def _launch_row(launch: Launch, times_estimated: bool) -> Row:
    failure = launch.failure
    own: Row = {
        "launch": launch.number,
        "outcome": launch.outcome,
        "cause": failure.cause if failure else None,
        "first step": facts.first_step(launch),
        "last step": launch.last_step,
        "steps lost": facts.steps_lost(launch) or None,
        "resumed from": launch.resumed_from,
        "started": None if times_estimated else wording.moment(launch.started),
        "seconds": round((launch.ended - launch.started) / 1000) or None,
        "job": launch.job_id,
        "message": failure.message if failure else None,
        "files": ", ".join(launch.paths) or None,
    }
    return _followed_by(own, redact_params(launch.settings))


def _followed_by(own: Row, logged: Row) -> Row:
    """Our columns, then the logged ones. Where both have a name, ours keeps its value."""
    return {**own, **{key: value for key, value in logged.items() if own.get(key) is None}}
