"""The tags that people read and search by."""

from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import TypeVar

from importer.model import Best, Evidence, Failure, Launch, Outcome, Training
from importer.story import facts
from importer.uploader.mapping import spelling

PREFIX = "backfill."
ID = "backfill.id"
ROLE = "backfill.role"
IMPORT = "backfill.import"
VERSION = "backfill.version"
OUTCOME = "backfill.outcome"
SOURCE = "backfill.source"
TIME_SOURCE = "backfill.time_source"
STEP_SOURCE = "backfill.step_source"
SUPERSEDES = "backfill.supersedes"
SUPERSEDED_BY = "backfill.superseded_by"

NAME = "mlflow.runName"
NOTE = "mlflow.note.content"
USER = "mlflow.user"
PARENT = "mlflow.parentRunId"
TABLES = "mlflow.loggedArtifacts"

ESTIMATED = "estimated"
STATUSES = {
    Outcome.FINISHED: "FINISHED",
    Outcome.UNKNOWN: "FINISHED",
    Outcome.FAILED: "FAILED",
    Outcome.KILLED: "KILLED",
    Outcome.UNFINISHED: "KILLED",
    Outcome.RUNNING: "RUNNING",
}

_Item = TypeVar("_Item", str, int)
Facts = dict[str, str | None]
"""Tags by key. None stands for one that the run should not have."""


class Role(StrEnum):
    TRAINING = "training"
    LAUNCH = "launch"
    SUPERSEDED = "superseded"


def of_training(training: Training, keys: Mapping[str, str]) -> Facts:
    """`keys` gives each metric's key in MLflow."""
    best, last, launches = training.best or Best(), facts.last_checkpoint(training), training.launches
    evidence = {resume.evidence for resume in training.resumes}
    return _facts(
        **_ending(training.outcome, training.failure),
        **_origin(training),
        failures=_listed(each.cause for each in (training.failure, *(one.failure for one in launches)) if each),
        resumed=str(bool(training.resumes)).lower(),
        resumed_from=_listed(resume.step for resume in training.resumes if resume.step is not None),
        resume_evidence=Evidence.LOGGED if Evidence.LOGGED in evidence else next(iter(evidence), None),
        forked_from=training.forked_from,
        launches=len(launches),
        last_step=training.last_step,
        best_step=best.step,
        best_metric=best.metric and keys.get(best.metric, best.metric),
        best_value=best.value,
        best_checkpoint=best.checkpoint,
        last_checkpoint=last and last.path,
        diverged_at=training.diverged_at,
        source=training.path,
        output_dir=training.output_dir,
        job_ids=_listed(launch.job_id for launch in launches if launch.job_id),
    )


def of_launch(training: Training, launch: Launch) -> Facts:
    return _facts(
        **_ending(launch.outcome, launch.failure),
        **_origin(training),
        resumed_from=launch.resumed_from,
        last_step=launch.last_step,
        source=next(iter(launch.paths), training.path),
        job_ids=launch.job_id,
    )


def of_columns(training: Training) -> dict[str, str]:
    """What fills MLflow's own columns, and the config's tags."""
    columns = {
        USER: training.owner,
        "mlflow.source.name": training.script,
        "mlflow.source.type": training.script and "LOCAL",
        "mlflow.source.git.commit": training.git_commit,
    }
    configured = {key: value for key, value in spelling.params(training.tags).items() if not key.startswith(PREFIX)}
    return {key: spelling.text(value) for key, value in columns.items() if value} | configured


def remembering(wanted: Facts, stored: Mapping[str, str]) -> Facts:
    """The wanted tags, with what the run knows from sources that are gone."""
    merged = dict(wanted)
    for key, now in wanted.items():
        name, before = key.removeprefix(PREFIX), stored.get(key)
        if before is None or name in ("failure", "failure_message", "diverged_at"):  # These are of the present end.
            continue
        if now is None or (name, before) in (("resumed", "true"), ("resume_evidence", Evidence.LOGGED)):
            merged[key] = before
        elif name in ("failures", "job_ids", "resumed_from"):
            merged[key] = _joined(before, now, by_number=name == "resumed_from")
        elif name == "launches":
            merged[key] = max(before, now, key=_by_number)
    return merged


def _ending(outcome: Outcome, failure: Failure | None) -> dict[str, object]:
    line = f":{failure.line}" if failure and failure.line else ""
    return {
        "outcome": outcome,
        "failure": failure and failure.cause,
        "failure_message": failure and f"{spelling.text(failure.message, 1000)} ({failure.path}{line})",
    }


def _origin(training: Training) -> dict[str, object]:
    return {
        "format": training.format,
        "time_source": ESTIMATED if training.times_estimated else "logged",
        "step_source": ESTIMATED if training.steps_estimated else "logged",
    }


def _facts(**values: object) -> Facts:
    return {PREFIX + name: None if value is None else spelling.text(str(value)) for name, value in values.items()}


def _listed(items: Iterable[_Item]) -> str | None:
    return ",".join(map(str, sorted(set(items)))) or None


def _joined(before: str, now: str, by_number: bool) -> str:
    return ",".join(sorted({*before.split(","), *now.split(",")}, key=_by_number if by_number else str))


def _by_number(count: str) -> tuple[int, str]:
    return len(count), count  # Never raises, whatever a user typed into the tag.
