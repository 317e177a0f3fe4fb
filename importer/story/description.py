"""A run's description: how the training ended, which checkpoint to take, and what happened on the way.

It holds no time of day, so it stays the same when estimated times move with a file's modification time.
"""

from collections.abc import Iterator, Mapping
from posixpath import basename

from importer.model import Checkpoint, Evidence, Failure, Launch, Outcome, Training, loss_key
from importer.story import facts, wording
from importer.story.caveats import estimates, warnings
from importer.story.links import artifact_link
from importer.story.markdown import code, lines, table, unbroken
from importer.story.picture import PICTURE, pictured_key

_HEADLINES = {
    Outcome.FINISHED: "**Finished**{where}.",
    Outcome.UNKNOWN: "**Ends**{where}. Its format does not say whether it finished.",
    Outcome.FAILED: "**Failed**{where}{why}.",
    Outcome.KILLED: "**Killed**{where}{why}.",
    Outcome.UNFINISHED: "**Unfinished**: it stops{where}, and its files do not say why.",
    Outcome.RUNNING: "**Running**{where}.",
}
# The params that say what was trained, and on what, by their names in common training scripts.
_SUBJECT = {
    "Model": ("model_name_or_path", "base_model_name_or_path", "_name_or_path", "model_name", "model", "model_type"),
    "Data": ("dataset_name", "dataset", "train_file", "data_path", "data"),
}


def describe(training: Training, launch_links: Mapping[int, str], run_id: str | None = None) -> str:
    """Markdown for the training's run. `launch_links` gives the address of each nested run, by launch number."""
    where = _where(training.last_step, training.planned_steps)
    opening = " ".join([_headline(training.outcome, where, training.failure), *_last_loss(training)])
    # The UI folds a description after four lines, so the gist comes first, with no space between its lines.
    gist = [opening, *_subject(training), *warnings(training), *_checkpoints(training)]
    course = [*_evidence(training.failure), *_resumes(training), *estimates(training)]
    return _paragraphs(
        lines(gist),
        lines(course),
        f"![See the artifact {PICTURE}]({artifact_link(run_id, PICTURE)})" if run_id and pictured_key(training) else "",
        _launch_table(training, launch_links),
    )


def describe_launch(training: Training, launch: Launch) -> str:
    """Markdown for a launch's nested run."""
    start = "" if launch.resumed_from is None else f", resumed from step {launch.resumed_from:,}"
    headline = _headline(launch.outcome, _where(launch.last_step, None), launch.failure)
    sentences = [f"Launch {launch.number} of {code(training.name)}{start}. {headline}"]
    if launch.has_abandoned_points:
        sentences += [f"A later launch replaced its steps after {launch.abandoned_after:,}. Only this run holds them."]
    return lines([*sentences, *_evidence(launch.failure)])


def _paragraphs(*paragraphs: str) -> str:
    return "\n\n".join(filter(None, paragraphs))


def _where(last_step: int | None, planned_steps: int | None) -> str:
    if last_step is None:
        return " before its first step"
    share = f" ({100 * last_step // planned_steps}%)" if planned_steps and 0 <= last_step < planned_steps else ""
    return f" at step {wording.progress(last_step, planned_steps)}{share}"


def _headline(outcome: Outcome, where: str, failure: Failure | None) -> str:
    why = f": {wording.CAUSES[failure.cause]}" if failure else ""
    saving = ", while saving" if failure and failure.while_saving else ""
    return _HEADLINES[outcome].format(where=where, why=why + saving)


def _last_loss(training: Training) -> Iterator[str]:
    if key := loss_key(training.series):
        yield f"Its last {code(key, 60)} is {wording.figure(training.series[key].values[-1])}."


def _evidence(failure: Failure | None) -> Iterator[str]:
    if failure:
        place = f", line {failure.line:,}" if failure.line else ""
        yield f"**Cause:** {code(failure.message)} in {code(basename(failure.path), 80)}{place}."


def _subject(training: Training) -> Iterator[str]:
    parts = []
    for label, names in _SUBJECT.items():
        values = (training.params.get(name, "") for name in names)
        if value := next((value for value in values if value not in ("", "None")), None):
            parts.append(f"**{label}:** {code(value, 120)}")
    if parts:
        yield " · ".join(parts)


def _checkpoints(training: Training) -> Iterator[str]:
    best, last = training.best, facts.last_checkpoint(training)
    saved = next((checkpoint for checkpoint in training.checkpoints if checkpoint.best), None)
    if best and (best.step is not None or best.checkpoint):
        score = "" if best.value is None else wording.figure(best.value)
        named_score = f"{code(best.metric, 60)} {score}" if best.metric and score else score
        label = "Best and last checkpoint" if saved and saved is last else "Best checkpoint"
        path = saved.path if saved and saved.path else best.checkpoint
        yield _checkpoint(label, best.step, named_score, path, saved)
        if saved is last:
            return
    if last:
        yield _checkpoint("Last checkpoint", last.step, "", last.path, last)


def _checkpoint(label: str, step: int | None, score: str, path: str | None, saved: Checkpoint | None) -> str:
    details = ["" if step is None else f"step {step:,}", score and f"with {score}", path and f"in {code(path)}"]
    if saved and saved.on_disk is False:
        details.append("no longer on disk")
    elif saved and saved.resumable is not None:
        details.append("resumable" if saved.resumable else "without optimizer state")
    return f"**{label}:** {', '.join(filter(None, details))}."


def _resumes(training: Training) -> Iterator[str]:
    if training.forked_from:
        yield f"**Forked** from {code(training.forked_from)}."
    for evidence, sentence in (
        (Evidence.LOGGED, "**Resumed**{steps}.{lost}"),
        (Evidence.INFERRED, "**Resumed**{steps}, as inferred from its numbers: no file shows the restart."),
    ):
        if resumes := [resume for resume in training.resumes if resume.evidence is evidence]:
            steps = [f"{step:,}" for step in sorted({resume.step for resume in resumes if resume.step is not None})]
            source = f" from step{'s' * (len(steps) > 1)} {wording.listing(steps)}" if steps else ""
            yield sentence.format(steps=source, lost=_rollbacks(training))


def _rollbacks(training: Training) -> str:
    steps = sum(map(facts.steps_lost, training.launches))
    time = sum(map(facts.time_lost, training.launches))
    spent = f" ({wording.duration(time)})" if time >= 60_000 else ""
    return f" Rollbacks cost {wording.count(steps, 'step')}{spent}." if steps else ""


def _launch_table(training: Training, links: Mapping[int, str]) -> str:
    if len(training.launches) < 2:
        return ""
    shown = facts.notable_launches(training)
    left_out = len(training.launches) - len(shown)
    rest = f"The artifact `launches.json` also lists the other {left_out:,}." if left_out else ""
    return _paragraphs(table([_launch_row(launch, links.get(launch.number)) for launch in shown]), rest)


def _launch_row(launch: Launch, link: str | None) -> dict[str, str]:
    failure, lost = launch.failure, facts.steps_lost(launch)
    return {
        "Launch": unbroken(f"[Launch {launch.number}]({link})" if link else f"Launch {launch.number}"),
        "Job": code(launch.job_id, 24) if launch.job_id else "",
        "Steps": unbroken(wording.span(facts.first_step(launch), launch.last_step)) or "none",
        "Lost": f"{lost:,}" if lost else "",
        "Outcome": unbroken(wording.ending(launch.outcome, failure.cause if failure else None)),
        "Message": code(failure.message, 80) if failure else "",
    }
