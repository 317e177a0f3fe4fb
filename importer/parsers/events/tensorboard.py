"""TensorBoard's event files, with the conventions of the frameworks that write them."""

import re
from posixpath import basename, dirname

import jiter
import numpy as np

from importer.errors import NotASourceError
from importer.model import FLOAT32, Companion, Ending, File, Precedence, Setup, Source, Trace
from importer.parsers import launches, params, spelling
from importer.parsers.base import ParseOptions
from importer.parsers.companions import model_config
from importer.parsers.events import frames
from importer.parsers.events.tensorboard_events import Events, decode
from importer.parsers.rows import Cells
from importer.parsers.spelling import Framework
from importer.parsers.text import Text

_FORMAT = "tensorboard"
_KERAS_PREFIXES = {"train": "", "validation": "val_"}
_HPARAMS_FOLDER = re.compile(r"\d{10}\.\d+")  # torch's `add_hparams` names a subfolder after the time.


def read(file: File, text: Text, options: ParseOptions) -> Source | None:
    if not frames.is_tf_header(text.raw_head):
        return None
    if text.raw_head[12:13] != b"\x09":  # An event begins with its time.
        raise NotASourceError("holds TensorFlow records, but no events")
    losses = frames.Losses()
    events = decode(frames.tf_records(text.raw_chunks(), losses), losses)
    cells = events.cells()
    if "hp_metric" in cells and (cells["hp_metric"][1] == -1).all():  # Lightning's placeholder.
        del cells["hp_metric"]
    framework, folder = _writer(dirname(file.path), cells, events)
    cells = spelling.respelled(cells, framework.spell)
    setup = _setup(events)
    if _holds_only_results(file, framework, cells, events):
        results = {key: float(values[-1]) for key, (_, values) in cells.items() if key != "epoch"}
        companion = Companion(setup, Precedence.SCRIPT, results)
        return Source(file, _FORMAT, companion=companion, folder=folder, notes=losses.notes)
    if not cells:
        raise NotASourceError("is an event file without scalars")
    log = launches.Log(cells, np.frombuffer(events.steps, np.int64), events.times(), rounding=FLOAT32)
    if not framework.counts_epochs:  # Keras keeps its validation in a file of its own.
        launches.check_not_only_evaluation(cells, log.steps)
    traces = tuple(cut.trace for cut in launches.cut(log))
    _describe(traces, framework, events, setup)
    return Source(file, _FORMAT, traces, folder=folder, notes=losses.notes)


def _writer(folder: str, cells: dict[str, Cells], events: Events) -> tuple[Framework, str | None]:
    """The framework, and the training's output folder where its layout tells that."""
    name, parent = basename(folder), dirname(folder)
    if name in _KERAS_PREFIXES and any(key.startswith("epoch_") for key in cells):
        keras = Framework(lambda key: re.sub("^epoch_", _KERAS_PREFIXES[name], key), counts_epochs=True)
        return keras, parent
    if grouped := _grouped_scalar(folder, cells, events):
        return grouped
    framework = spelling.framework_of(cells)
    if "per_device_train" in events.texts.get("args", ""):  # Arguments come first, so a young file is told right too.
        framework = spelling.TRAINER
    elif "train_iters" in events.texts:
        framework = spelling.MEGATRON
    if _HPARAMS_FOLDER.fullmatch(name):
        folder, parent = parent, dirname(parent)
    if framework is spelling.TRAINER or "per_device_train_batch_size" in events.hparams:
        in_runs = [dirname(each) for each in (parent, folder) if basename(each) == "runs"]
        return framework, in_runs[0] if in_runs else folder
    return framework, dirname(folder) if name == "vis_data" else folder


def _grouped_scalar(folder: str, cells: dict[str, Cells], events: Events) -> tuple[Framework, str] | None:
    """`add_scalars("loss", {"val": 1})` writes the tag `loss` to a folder `loss_val`, or in tensorboardX `loss/val`."""
    # It reads the clock before it opens that file, which tells it from a run whose folder has such a name.
    if len(cells) != 1 or events.opened is None or events.seconds[0] >= events.opened:
        return None
    (tag,) = cells
    names = "|".join(map(re.escape, (tag.replace("/", "_") + "_", tag + "/")))
    found = re.fullmatch(f"(.*)/(?:{names})(.+)", folder)
    return (Framework(lambda key: f"{key}/{found[2]}"), found[1]) if found else None


def _holds_only_results(file: File, framework: Framework, cells: dict[str, Cells], events: Events) -> bool:
    if events.hparams and (not cells or _HPARAMS_FOLDER.fullmatch(basename(dirname(file.path)))):
        return True
    # The Trainer closes its writer as training ends, so an evaluation after that opens another file.
    evaluates = framework is spelling.TRAINER and "args" not in events.texts and len(set(events.steps)) == 1
    return evaluates and all(key == "epoch" or key.startswith(("eval_", "test_")) for key in cells)


def _setup(events: Events) -> Setup:
    if "train_iters" in events.texts:  # Megatron writes each argument as a text.
        setup = params.setup_of(events.texts)
        setup.output_dir = None if events.texts.get("save") in (None, "None") else events.texts["save"]
        return setup
    setup = params.setup_of(events.hparams | _json_object(events.texts.get("args", "")))
    setup.params = model_config.params_of(_json_object(events.texts.get("model_config", ""))) | setup.params
    return setup


def _json_object(text: str) -> dict[str, object]:
    try:
        document = jiter.from_json(text.encode())
    except ValueError:
        return {}
    return document if isinstance(document, dict) else {}


def _describe(traces: tuple[Trace, ...], framework: Framework, events: Events, setup: Setup) -> None:
    for trace in traces:
        trace.setup, trace.counts_epochs = setup, framework.counts_epochs
        if framework is spelling.TRAINER:
            trace.ending = Ending.FINISHED if "train_runtime" in trace.series else Ending.OPEN
    first = traces[0]
    if events.opened is not None:
        first.started = min(filter(None, (round(1000 * events.opened), first.started)), default=None)
    traces[-1].saves = tuple(events.saves)
    if events.purged_from is not None:
        first.resumed, first.resumed_from = True, events.purged_from - 1
