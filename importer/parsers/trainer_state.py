"""Hugging Face's `trainer_state.json`: the surviving history of all launches so far, with no times."""

import re
from collections.abc import Mapping
from typing import Any

from importer.errors import SourceError
from importer.model import Best, Ending, File, Setup, Source, Trace
from importer.parsers import rows
from importer.parsers.repeats import History

FORMAT = "trainer_state"

_SETTINGS = ("max_steps", "num_train_epochs", "train_batch_size", "logging_steps", "eval_steps", "save_steps")
_ENDLESS = 2**62  # A streamed dataset has no length, so the Trainer plans the most epochs that it can count.
_CHECKPOINT = re.compile(r"(?:(.*)[/\\])?checkpoint-(\d{1,18})[/\\]?")


def read(file: File, document: Mapping[str, Any]) -> Source | None:
    if "log_history" not in document or not document.keys() & {"global_step", "max_steps"}:
        return None
    history = document["log_history"] or []
    if not isinstance(history, list | History):
        raise SourceError("has a `log_history` that is not a list; restore or exclude it")
    series = (history if isinstance(history, History) else History.of(history)).series()
    step = rows.whole_number(document.get("global_step")) or None
    best, output_dir = _best(document)
    trace = Trace(
        series,
        cumulative=True,
        setup=Setup(
            _settings(document),
            run_name=_text(document.get("trial_name")),
            output_dir=output_dir,
            planned_steps=max(rows.whole_number(document.get("max_steps")) or 0, 0) or None,
        ),
        first_step=step,
        last_step=step,
        began_training=step is not None,
        best=best,
    )
    summary = series.get("train_runtime")
    closed = summary is not None and summary.steps[-1] == trace.last_step
    trace.ending = Ending.FINISHED if closed or _stopped_early(document) else Ending.OPEN
    return Source(file, FORMAT, (trace,))


def _settings(document: Mapping[str, Any]) -> dict[str, str]:
    numbers = {name: rows.number(document.get(name)) for name in _SETTINGS}
    settings = {name: str(document[name]) for name, value in numbers.items() if value and value < _ENDLESS}
    trial = document.get("trial_params")
    return settings | ({name: str(value) for name, value in trial.items()} if isinstance(trial, dict) else {})


def _best(document: Mapping[str, Any]) -> tuple[Best | None, str | None]:
    """The best checkpoint, and the output folder that its path gives away."""
    path, value = _text(document.get("best_model_checkpoint")), rows.number(document.get("best_metric"))
    named = _CHECKPOINT.fullmatch(path or "")
    step = int(named[2]) if named else rows.whole_number(document.get("best_global_step"))
    best = Best(step, value, checkpoint=path) if path or value is not None else None
    return best, named[1] if named else None


def _stopped_early(document: Mapping[str, Any]) -> bool:
    # A callback that saves before a preemption sets the same flag, so the flag alone proves nothing.
    match document.get("stateful_callbacks"):
        case {"EarlyStoppingCallback": _, "TrainerControl": {"args": {"should_training_stop": True}}}:
            return True
    return False


def _text(value: object) -> str | None:
    return value if isinstance(value, str) and value else None
