"""What the terminal, `--json` and the report show of a training. It holds no series, so thousands fit in memory."""

from dataclasses import dataclass
from posixpath import dirname

from importer.model import Best, Cause, Evidence, Failure, Launch, Member, Outcome, Resume, Training
from importer.story import facts, wording
from importer.story.wording import line


@dataclass(frozen=True, slots=True)
class FileSummary:
    path: str
    format: str
    reason: str  # Why it belongs to this training.
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class LaunchSummary:
    number: int
    outcome: Outcome
    first_step: int | None = None
    last_step: int | None = None
    resumed_from: int | None = None
    steps_lost: int = 0
    seconds_lost: float = 0
    job_id: str | None = None
    failure: Cause | None = None
    failure_message: str | None = None

    @property
    def trouble(self) -> str:
        return wording.CAUSES[self.failure] if self.failure else ""

    @property
    def course(self) -> str:
        """What it did, in a phrase."""
        steps = wording.span(self.first_step, self.last_step)
        parts = [
            "" if self.resumed_from is None else f"resumed from {self.resumed_from:,}",
            f"steps {steps}" if steps else "no step",
            f"{self.steps_lost:,} lost" if self.steps_lost else "",
            f"job {self.job_id}" if self.job_id else "",
        ]
        return ", ".join(filter(None, parts))


@dataclass(frozen=True, slots=True)
class Summary:
    name: str
    path: str
    format: str
    outcome: Outcome
    started: int
    ended: int
    failure: Cause | None = None
    failure_message: str | None = None
    last_step: int | None = None
    planned_steps: int | None = None
    diverged_at: int | None = None
    best: Best | None = None
    resumes: tuple[Resume, ...] = ()
    forked_from: str | None = None
    owner: str | None = None
    keys: int = 0
    points: int = 0
    params: int = 0
    checkpoints: int = 0
    spare_checkpoints: int = 0  # On disk, and neither best nor last.
    spare_bytes: int = 0
    times_estimated: bool = False
    steps_estimated: bool = False
    launches: tuple[LaunchSummary, ...] = ()
    files: tuple[FileSummary, ...] = ()

    @property
    def steps_lost(self) -> int:
        return sum(launch.steps_lost for launch in self.launches)

    @property
    def seconds_lost(self) -> float:
        return sum(launch.seconds_lost for launch in self.launches)

    @property
    def causes(self) -> set[Cause]:
        """Of the failures of all its launches."""
        return {cause for cause in (self.failure, *(launch.failure for launch in self.launches)) if cause}

    @property
    def trouble(self) -> str:
        """What went wrong in the end. A training that diverged may well have finished."""
        cause = wording.CAUSES[self.failure] if self.failure else ""
        return ", ".join(filter(None, [cause, "" if self.diverged_at is None else "diverged"]))

    @property
    def facts(self) -> dict[str, str]:
        """What else is known of it, as labelled phrases."""
        amounts = {"point": self.points, "key": self.keys, "param": self.params, "checkpoint": self.checkpoints}
        estimates = {"steps": self.steps_estimated, "times": self.times_estimated}
        phrases = {
            "holds": ", ".join(wording.count(amount, noun) for noun, amount in amounts.items() if amount),
            "best": wording.best(self.best),
            "resumed": self.resumes and f"from {wording.listing([*map(_resume, self.resumes)])}",
            "forked from": self.forked_from,
            "diverged": self.diverged_at is not None and f"at step {self.diverged_at:,}",
            "estimated": wording.listing([what for what, estimated in estimates.items() if estimated]),
        }
        return {label: phrase for label, phrase in phrases.items() if phrase}

    def file_names(self, root: str) -> dict[FileSummary, str]:
        """Each file's path, as from the training's folder if it lies there, else as from `root`."""
        folder = dirname(self.path) if any(each.path == self.path for each in self.files) else self.path
        below_root = f"{root.rstrip('/')}/" if root else ""
        return {file: file.path.removeprefix(f"{folder}/").removeprefix(below_root) for file in self.files}


def summarise(training: Training) -> Summary:
    best = training.best
    spare = [checkpoint for checkpoint in facts.spare_checkpoints(training) if checkpoint.on_disk]
    return Summary(
        name=line(training.name),
        path=line(training.path),
        format=training.format,
        outcome=training.outcome,
        started=training.started,
        ended=training.ended,
        failure=training.failure.cause if training.failure else None,
        failure_message=_message(training.failure),
        last_step=training.last_step,
        planned_steps=training.planned_steps,
        diverged_at=training.diverged_at,
        best=Best(best.step, best.value, _optional(best.metric), _optional(best.checkpoint)) if best else None,
        resumes=training.resumes,
        forked_from=_optional(training.forked_from),
        owner=_optional(training.owner),
        keys=len(training.series),
        points=sum(map(len, training.series.values())),
        params=len(training.params),
        checkpoints=len(training.checkpoints),
        spare_checkpoints=len(spare),
        spare_bytes=sum(checkpoint.size or 0 for checkpoint in spare),
        times_estimated=training.times_estimated,
        steps_estimated=training.steps_estimated,
        launches=tuple(map(_launch, training.launches)),
        files=tuple(map(_file, training.members)),
    )


def _launch(launch: Launch) -> LaunchSummary:
    return LaunchSummary(
        number=launch.number,
        outcome=launch.outcome,
        first_step=facts.first_step(launch),
        last_step=launch.last_step,
        resumed_from=launch.resumed_from,
        steps_lost=facts.steps_lost(launch),
        seconds_lost=facts.time_lost(launch) / 1000,
        job_id=_optional(launch.job_id),
        failure=launch.failure.cause if launch.failure else None,
        failure_message=_message(launch.failure),
    )


def _resume(resume: Resume) -> str:
    step = "an unknown step" if resume.step is None else f"{resume.step:,}"
    return f"{step}{' (inferred)' * (resume.evidence is Evidence.INFERRED)}"


def _file(member: Member) -> FileSummary:
    return FileSummary(line(member.file.path), member.format, line(member.reason), tuple(map(line, member.notes)))


def _message(failure: Failure | None) -> str | None:
    return line(failure.message, 300) if failure else None


def _optional(text: str | None) -> str | None:
    return None if text is None else line(text)
