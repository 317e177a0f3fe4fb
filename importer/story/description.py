"""A run's description: how the training ended, which checkpoint to take, and what happened on the way.

It holds no time of day, so it stays the same when estimated times move with a file's modification time.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from posixpath import basename

from importer.model import Checkpoint, Evidence, Failure, Launch, Outcome, Training, loss_key
from importer.story import facts, wording
from importer.story.caveats import estimates, warnings
from importer.story.links import artifact_link
from importer.story.markdown import code, lines, table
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
_MODEL_PARAMS = ("model_name_or_path", "base_model_name_or_path", "_name_or_path", "model_name", "model", "model_type")
_DATA_PARAMS = ("dataset_name", "dataset", "train_file", "data_path", "data")
_SINGLE_ITEM = re.compile(r"^\['([^']*)'\]$")


def describe(training: Training, launch_links: Mapping[int, str], run_id: str) -> str:
    """Markdown for the training's run. `launch_links` gives the address of each nested run, by launch number."""
    where = _where(training.last_step, training.planned_steps)
    opening = " ".join([_headline(training.outcome, where, training.failure), *_last_loss(training)])
    # The UI folds a description after four lines, so the gist comes first, with no space between its lines.
    gist = [opening, *_subject(training), *warnings(training), *_checkpoints(training)]
    course = [*_evidence(training.failure), *_resumes(training), *estimates(training)]
    picture = f"![The loss over steps]({artifact_link(run_id, PICTURE)})" if pictured_key(training) else ""
    return _paragraphs(lines(gist), lines(course), picture, *_launches(training, launch_links))


def describe_launch(training: Training, launch: Launch) -> str:
    """Markdown for a launch's nested run."""
    start = "" if launch.resumed_from is None else f", resumed from step {launch.resumed_from:,}"
    headline = _headline(launch.outcome, _where(launch.last_step, None), launch.failure)
    sentences = [f"Launch {launch.number} of {code(training.name)}{start}. {headline}"]
    if launch.has_abandoned_points:
        sentences += [f"A later launch replaced its steps after {launch.abandoned_after:,}. Only this run holds them."]
    return lines([*sentences, *_evidence(launch.failure)])


def as_stopped(description: str) -> str:
    """A running training's description, for when its files are gone and cannot tell its end."""
    return description.replace("**Running**", "**Stopped**", 1)


def _paragraphs(*paragraphs: str) -> str:
    return "\n\n".join(filter(None, paragraphs))


def _where(last_step: int | None, planned_steps: int | None) -> str:
    if last_step is None:
        return " before its first step"
    percent = 100 * last_step // planned_steps if planned_steps else 0
    share = f" ({percent}%)" if 0 < percent < 100 else ""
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
    params = training.params
    model, data = _first_param(params, _MODEL_PARAMS), _first_param(params, _DATA_PARAMS)
    layers, width = params.get("num_layers", ""), params.get("hidden_size", "")
    if not model and layers.isdecimal() and width.isdecimal():  # Megatron's models have a shape, and no name.
        model = f"{layers[:9]} layers, hidden size {width[:9]}"
    if parts := [f"**{label}:** {value}" for label, value in (("Model", model), ("Data", data)) if value]:
        yield " · ".join(parts)


def _first_param(params: Mapping[str, str], names: Sequence[str]) -> str:
    values = (_SINGLE_ITEM.sub(r"\1", params.get(name, "")) for name in names)
    return next((code(value, 120) for value in values if value not in ("", "None", "[]")), "")


def _checkpoints(training: Training) -> Iterator[str]:
    best, last = training.best, facts.last_checkpoint(training)
    saved = next((checkpoint for checkpoint in training.checkpoints if checkpoint.best), None)
    # Where the output folder is not in the archive, later ones may have been saved without a word in the log.
    certain = last and (last.on_disk or last.step == training.last_step)
    if best and (best.step is not None or best.checkpoint):
        metric = code(best.metric, 60) if best.metric else "a score of"
        score = "" if best.value is None else f"{metric} {wording.figure(best.value)}"
        label = "Best and last checkpoint" if certain and saved is last else "Best checkpoint"
        yield _checkpoint(label, best.step, score, saved.path if saved and saved.path else best.checkpoint, saved)
    if last and last is not saved:
        yield _checkpoint("Last checkpoint" if certain else "Last known checkpoint", last.step, "", last.path, last)
    if training.output_dir and not (best and best.checkpoint) and not (last and last.path):
        yield f"**Output folder:** {code(training.output_dir)}"


def _checkpoint(label: str, step: int | None, score: str, path: str | None, saved: Checkpoint | None) -> str:
    details = ["" if step is None else f"step {step:,}", score and f"with {score}", path and f"in {code(path)}"]
    if saved and saved.on_disk is False:
        details.append("no longer on disk")
    elif saved and saved.resumable is not None:
        details.append("resumable" if saved.resumable else "not resumable")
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


def _launches(training: Training, links: Mapping[int, str]) -> Iterator[str]:
    """A table, then the failures' messages, which would make its rows too tall to tell apart."""
    if len(training.launches) < 2:
        return
    groups = facts.launch_groups(training)
    yield table([_launch_row(group, links.get(group[-1].number)) for group in groups])
    failures = {launch.number: launch.failure for *_, launch in groups if launch.failure}
    if messages := [f"**Launch {number}:** {code(failure.message, 150)}" for number, failure in failures.items()]:
        yield f"<br>{lines(messages)}"  # MLflow leaves no space under a table.
    if left_out := len(training.launches) - sum(map(len, groups)):
        yield f"The artifact `launches.json` also lists the other {left_out:,}."


def _launch_row(group: Sequence[Launch], link: str | None) -> dict[str, str]:
    launch = group[-1]
    name = f"{'Launches' if len(group) > 1 else 'Launch'} {facts.numbers(group)}"
    lost = facts.steps_lost(launch)
    return {
        "Launch": f"[{name}]({link})" if link else name,
        "Job": wording.listing([code(each.job_id, 24) for each in group if each.job_id], most=2),
        "Steps": wording.span(facts.first_step(launch), launch.last_step) or "none",
        "Lost": f"{lost:,}" if lost else "",
        "Outcome": wording.ending(launch.outcome, wording.CAUSES[launch.failure.cause] if launch.failure else ""),
    }
