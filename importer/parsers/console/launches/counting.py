"""What the rows of a log's main dialect are: which count, at which step, and where the count starts again."""

from dataclasses import dataclass, field

import numpy as np

from importer.model import Floats, Integers, Mask
from importer.model.unplaced import Role
from importer.parsers.base import ParseOptions
from importer.parsers.console.knowledge.dialects import DIALECTS, NANOGPT, TRAINER, Dialect
from importer.parsers.console.rows import Rows
from importer.parsers.console.tape import BATCHES, MAX_STEP, SECONDS, STEP, TIME, TOTAL, WRITER, Shape, Tape

_EPOCH_NOISE = 0.011


@dataclass(slots=True, eq=False)
class Counted:
    dialect: Dialect
    rows: Rows
    kept: Mask  # Rows that give points.
    training: Mask  # Those of them that only a training prints.
    steps: Floats
    earlier: Integers  # For a row that starts the count again, the row that it falls back from. Else -1.
    roles: Integers = field(default_factory=lambda: np.empty(0, np.int64))  # Of a Trainer's rows.
    times: Floats = field(init=False)
    totals: Floats = field(init=False)
    seconds: Floats = field(init=False)

    def __post_init__(self) -> None:
        self.times, self.totals, self.seconds = map(self.rows.column, (TIME, TOTAL, SECONDS))


def main_rows(tape: Tape, options: ParseOptions) -> Counted:
    """The first dialect that shows a training. A Trainer may show one by its bar alone, so it is also the default."""
    present = {shape.dialect for shape in tape.rows}
    own = [Dialect(each.name, (), counts_epochs="step" not in each.pattern.groupindex) for each in options.dialects]
    trainer = _of_trainer(Rows(tape, TRAINER.name))
    # nanoGPT's patterns are loose enough to fit an in-house line, which its user's own pattern reads better.
    ranked = (*(each for each in DIALECTS if each not in (TRAINER, NANOGPT)), *own, NANOGPT)
    others = (_with_steps(each, Rows(tape, each.name)) for each in ranked if each.name in present)
    return trainer if trainer.training.any() else next((each for each in others if each.training.any()), trainer)


def _with_steps(dialect: Dialect, rows: Rows) -> Counted:
    lines = {shape: dialect.lines[shape.line] for shape in rows.tables if shape.line >= 0}
    headings = rows.of_shapes([shape for shape, line in lines.items() if not line.pairs])
    validation = rows.of_shapes([shape for shape, line in lines.items() if line.validation])
    written = rows.column(STEP)
    following = np.append(written[1:], np.nan)
    for shape, line in lines.items():
        if line.ahead is not None:
            written = np.where(rows.of_shapes([shape]), following - line.ahead, written)
    counted = (np.abs(written) < MAX_STEP) & (written == np.floor(written))
    latest = np.maximum.accumulate(np.where(counted, np.arange(len(rows)), -1))
    steps = np.where((latest >= 0) & (counted | np.isnan(written)), written[latest], np.nan)
    kept = ~headings & ~np.isnan(steps)
    if headings.any():
        kept = _results(rows, kept, latest)
    earlier = _falls(np.where(counted, written, np.nan), rows.column(WRITER), 0.5 if headings.any() else -0.5)
    return Counted(dialect, rows, kept, kept & ~validation, steps, earlier)


def _results(rows: Rows, candidates: Mask, headings: Integers) -> Mask:
    """Of the rows under one heading, the first with the most keys. The others are of evaluations, or are redraws."""
    widths = np.zeros(len(rows), np.int64)
    for shape in rows.tables:
        widths[rows.of_shapes([shape])] = len(shape.keys)
    seconds, batches = rows.column(SECONDS), rows.column(BATCHES)
    # Keras 3 draws a full bar with no time left, and then the same bar with the time that it took.
    redrawn = np.append((seconds[:-1] == 0) & (seconds[1:] > 0) & (batches[:-1] == batches[1:]), False)
    order = np.flatnonzero(candidates & ~redrawn)
    order = order[np.argsort(-widths[order], kind="stable")]
    results = np.zeros(len(rows), np.bool_)
    results[order[np.unique(headings[order], return_index=True)[1]]] = True
    return results


def _of_trainer(rows: Rows) -> Counted:
    roles = np.full(len(rows), -1)
    for shape in rows.tables:
        if (role := _role(shape)) is not None:
            roles[rows.of_shapes([shape])] = role
    kept = roles >= 0
    epochs = np.where(kept, rows.column("epoch"), np.nan)
    earlier = _falls(epochs, rows.column(WRITER), -_EPOCH_NOISE)

    losses = rows.column("loss")
    training = np.flatnonzero(roles == Role.TRAINING)
    this, last = training[1:], training[:-1]
    twins = (this == last + 1) & (losses[this] == losses[last]) & (epochs[this] == epochs[last]) & (losses[this] != 0)
    for values in map(rows.column, ("learning_rate", "grad_norm")):
        twins &= np.isclose(values[this], values[last], rtol=1e-4, atol=0, equal_nan=True)
    roles[this[twins]] = Role.TWIN
    training = np.flatnonzero(roles == Role.TRAINING)
    replayed = _stalls(epochs[training])
    earlier[training[replayed]] = training[replayed - 1]

    summaries = np.flatnonzero(roles == Role.SUMMARY)
    following = training.searchsorted(summaries)
    earlier[training[following[following < len(training)]]] = summaries[following < len(training)]
    stated = np.fmax(np.fmax(rows.column(STEP), rows.column("global_step")), rows.column("step"))
    return Counted(TRAINER, rows, kept, (roles == Role.TRAINING) | (roles == Role.SUMMARY), stated, earlier, roles)


def _stalls(epochs: Floats) -> Integers:
    """The rows that repeat an epoch which otherwise rises clearly with each row: a resume has replayed one row."""
    rises = np.diff(epochs)
    clear = np.append(rises, np.inf) > 2 * _EPOCH_NOISE
    return np.flatnonzero((rises[1:] == 0) & clear[:-2] & clear[2:]) + 2


def _role(shape: Shape) -> Role | None:
    """The Trainer adds the epoch to whatever it logs. Any other dict is the script's own print."""
    keys = shape.columns
    if "train_runtime" in keys:
        return Role.SUMMARY
    if "epoch" not in keys:
        return None
    if "loss" in keys:
        return Role.TRAINING
    return Role.OTHER if keys[-1] == "epoch" or any(key.endswith("_runtime") for key in keys) else None


def _falls(counter: Floats, writers: Floats, margin: float) -> Integers:
    """Ranks interleave their lines, so a row is compared with the one before it from the same rank."""
    earlier = np.full(len(counter), -1)
    counted = np.flatnonzero(~np.isnan(counter))
    ranks = np.nan_to_num(writers, nan=-1)
    order = counted[np.argsort(ranks[counted], kind="stable")]
    this, last = order[1:], order[:-1]
    falls = (ranks[this] == ranks[last]) & (counter[this] < counter[last] + margin)
    earlier[this[falls]] = last[falls]
    return earlier
