"""What is particular to each program that writes a table. Any other table is read by the general rules."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from importer.model import EXACT, Ending, Rounding, Trace


def _untold(trace: Trace) -> Ending:
    return Ending.FINISHED if "train_runtime" in trace.series else Ending.UNTOLD


def _by_summary(trace: Trace) -> Ending:
    return Ending.FINISHED if "train_runtime" in trace.series else Ending.OPEN


def _by_bare_last_row(trace: Trace) -> Ending:
    """LLaMA-Factory drops the keys of the closing summary, and writes the rest of its row."""
    last, total = trace.last_step or 0, trace.setup.planned_steps or 0
    bare = not any(points.steps[-1] == last for key, points in trace.series.items() if "loss" in key)
    return Ending.FINISHED if bare and last >= 0.99 * total else Ending.OPEN


def _by_time_left(trace: Trace) -> Ending:
    left = trace.series.get("eta_seconds")
    return Ending.FINISHED if left is not None and left.values[-1] == 0 else Ending.UNTOLD


@dataclass(frozen=True, slots=True)
class Layout:
    columns: tuple[str, ...] = ()  # A table that has all of these is of this layout.
    renames: Mapping[str, str] = field(default_factory=dict)
    not_metrics: tuple[str, ...] = ()
    clock: str | None = None  # The column that begins at zero with each launch.
    rounding: Rounding = EXACT
    one_row_per_step: bool | None = None  # None: if it counts epochs.
    evaluation_repeats_keys: bool = False  # Rows without a learning rate count epochs, and have a `time` of their own.
    evaluation_counts_batches: bool = False  # Other rows give their own length where training rows give the step.
    ending: Callable[[Trace], Ending] = _untold


_PROGRESS = ("percentage", "remaining_time", "total_steps")
_ULTRALYTICS = Rounding(relative=5e-5)

LAYOUTS = {
    "LLaMA-Factory": Layout(
        ("current_steps", "total_steps"),
        renames={"lr": "learning_rate", "accuracy": "rewards/accuracies"},
        not_metrics=_PROGRESS,
        clock="elapsed_time",
        ending=_by_bare_last_row,
    ),
    "ms-swift": Layout(
        ("global_step/max_steps",),
        not_metrics=_PROGRESS,
        clock="elapsed_time",
        rounding=Rounding(absolute=5e-9),
        ending=_by_summary,
    ),
    "detectron2": Layout(("iteration", "total_loss"), one_row_per_step=True, ending=_by_time_left),
    "mmcv": Layout(
        ("mode", "epoch", "iter"),
        renames={"train/lr": "learning_rate"},
        not_metrics=("val/lr",),
        rounding=Rounding(absolute=5e-6),
        one_row_per_step=True,
        evaluation_counts_batches=True,
    ),
    "mmengine": Layout(
        ("step", "data_time", "time"), not_metrics=("iter",), one_row_per_step=True, evaluation_repeats_keys=True
    ),
    "Ultralytics": Layout(("epoch", "time", "lr/pg0"), clock="time", rounding=_ULTRALYTICS),
    "Ultralytics before 8.3": Layout(("epoch", "lr/pg0"), rounding=_ULTRALYTICS),
    "YOLOv5": Layout(("epoch", "x/lr0"), rounding=_ULTRALYTICS),
}

# A program gives its log one of these names, in the folder that it writes its checkpoints and settings to.
NAMES_IN_OUTPUT_FOLDERS = frozenset(
    """
    trainer_log.jsonl logging.jsonl metrics.json metrics.jsonl scalars.json log.txt
    metrics.csv results.csv summary.csv progress.csv wandb-history.jsonl
    """.split()  # noqa: SIM905
)


def layout_of(columns: Collection[str]) -> Layout:
    return next((each for each in LAYOUTS.values() if all(name in columns for name in each.columns)), Layout())
