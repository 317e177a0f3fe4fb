"""Small sources made by hand, for specifying assembly without the detail of any one format."""

import math
import random

from importer import assembly
from importer.model import CheckpointFolder, Companion, Ending, Failure, File, Precedence, Series, Setup, Source, Trace
from importer.parsers import trainer_state

NOON = 1_700_000_000_000
MINUTE = 60_000


def loss(step, seed=0):
    return round(1 + 2 * math.exp(-step / 400) + random.Random(f"{seed}:{step}").random() / 10, 4)


def losses(first, last, seed=0, every=10):
    return {step: loss(step, seed) for step in range(first, last + 1, every)}


def file(path, minute=0):
    return File(f"/archive/{path}", 100, NOON + minute * MINUTE)


def state(path, points, *, step=None, minute=0, runtime=None, extra=(), **settings):
    """A Trainer's state with these losses. `runtime` gives it a closing summary."""
    step = max(points) if step is None else step
    history = [{"loss": value, "step": at} for at, value in points.items() if at <= step]
    history += [row for row in extra if row["step"] <= step]
    if runtime:
        history.append({"step": step, "train_runtime": runtime})
    document = {"global_step": step, "max_steps": 1000, "save_steps": 100, "log_history": history} | settings
    return trainer_state.read(file(path, minute), document)


def checkpoint(folder, step, points, **options):
    return state(f"{folder}/checkpoint-{step}/trainer_state.json", points, step=step, **options)


def launch(points=None, *, key="loss", minute=None, cause=None, saving=False, setup=None, **fields):
    """A trace with these losses, logged a second a step from `minute` on."""
    series = fields.pop("series", {})
    if points:
        steps = list(points)
        times = None if minute is None else [NOON + minute * MINUTE + (step - steps[0]) * 1000 for step in steps]
        series = {key: Series.of(steps, list(points.values()), times)} | series
    failure = cause and Failure(cause, str(cause), "log", 1, while_saving=saving)
    fields.setdefault("ending", Ending.OPEN)
    return Trace(series, failure=failure, setup=setup or Setup(), **fields)


def log(path, *traces, minute=0, format="some_log", folder=None):
    return Source(file(path, minute), format, traces, folder=folder and f"/archive/{folder}")


def companion(path, precedence=Precedence.SCRIPT, results=None, latest_checkpoint=None, **params):
    return Source(
        file(path), "settings", companion=Companion(Setup(params), precedence, results or {}, latest_checkpoint)
    )


def folder(path, *names):
    step = int(path.replace("_", "-").rpartition("-")[2])
    return CheckpointFolder(f"/archive/{path}", step, 1000, NOON, frozenset(names))


def assemble(*sources, folders=(), **overrides):
    """The trainings, which must not depend on the order in which the files were found."""
    results = [
        [assembly.build(group) for group in assembly.group(ordered, folders, assembly.Overrides(**overrides)).groups]
        for ordered in (sources, sources[::-1])
    ]
    assert str([curve(each) for each in results[0]]) == str([curve(each) for each in results[1]])
    return results[0]


def only(*sources, **options):
    (training,) = assemble(*sources, **options)
    return training


def curve(holder, key="loss"):
    points = holder.series.get(key)
    return dict(zip(points.steps.tolist(), points.values.tolist(), strict=True)) if points else {}


def files_of(training):
    return {member.file.path.removeprefix("/archive/") for member in training.members}
