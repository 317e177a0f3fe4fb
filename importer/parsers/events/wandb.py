"""W&B's `run-ID.wandb`: all that one launch logged, whether or not it was ever synced."""

from collections import deque
from dataclasses import dataclass, field, replace
from posixpath import dirname
from typing import Any

import jiter
from google.protobuf.message import DecodeError

from importer.errors import NotASourceError
from importer.model import Cause, Ending, Failure, File, Series, Setup, Source, Trace
from importer.parsers import params, rows, spelling
from importer.parsers.base import ParseOptions
from importer.parsers.console import find_failure
from importer.parsers.events import frames, schema, wandb_history
from importer.parsers.rows import Row
from importer.parsers.tables.table import Table
from importer.parsers.text import Text

_messages = schema.on_first_use(
    {
        "Record": """history=2:History summary=3:Update output=4:Output config=5:Update output_raw=13:Output run=17:Run
                     exit=18:Exit preempting=23:Nothing environment=26:Environment""",
        "History": "item=1:Item* step=2:Step",
        "Step": "num=1:int64",
        "Update": "update=1:Item*",
        "Item": """key=1:bytes nested_key=2:bytes* boolean=4:bool integer=5:sint64 number=6:double text=7:bytes
                   json=8:bytes value_json=16:bytes""",
        "Output": "line=3:bytes",
        "Run": """run_id=1:bytes config=4:Update display_name=8:bytes start_time=17:Time resumed=18:bool git=21:Git""",
        "Time": "seconds=1:int64 nanos=2:int32",
        "Git": "commit=2:bytes",
        "Exit": "exit_code=1:int32 not_complete=3:bool",
        "Environment": "program=6:bytes git=9:Git",
        "Nothing": "",
    }
)
_ROWS_AT_ONCE = 4096
_CONSOLE_LINES = 4000
_CAUSES_BY_EXIT_CODE = {255: Cause.INTERRUPTED, 130: Cause.INTERRUPTED}  # wandb turns Ctrl-C into 255.


@dataclass(slots=True)
class _Run:
    history: Table = field(default_factory=Table)
    pending: list[Row] = field(default_factory=list)
    summary: dict[str, Any] = field(default_factory=dict)
    config: dict[str, Any] = field(default_factory=dict)
    console: deque[bytes] = field(default_factory=lambda: deque(maxlen=_CONSOLE_LINES))
    facts: Setup = field(default_factory=Setup)
    started: int | None = None
    resumed: bool | None = None
    exit_code: int | None = None
    preempted: bool = False


def read(file: File, text: Text, options: ParseOptions) -> Source | None:
    if not text.raw_head.startswith(frames.WANDB_MAGIC[:4]):
        return None
    losses, run, parse = frames.Losses(), _Run(), _messages()["Record"].FromString
    for data in frames.wandb_records(text.raw_chunks(), losses):
        try:
            record = parse(data)
        except DecodeError:
            losses.damaged += 1
            continue
        for descriptor, content in record.ListFields():
            _take(run, descriptor.name, content)
    wandb_history.add(run.history, run.pending)
    traces = wandb_history.traces_of(run.history) or [Trace(began_training=bool(run.config))]
    if not run.facts.params and not traces[0].series:
        raise NotASourceError("is a W&B file that ends before its run begins")
    _describe(traces, run, file.path)
    return Source(file, "wandb", tuple(traces), folder=dirname(file.path), notes=losses.notes)


def _take(run: _Run, kind: str, content: Any) -> None:
    match kind:
        case "history":
            run.pending.append({"_step": content.step.num} | _items(content.item))
            if len(run.pending) == _ROWS_AT_ONCE:
                wandb_history.add(run.history, run.pending)
                run.pending.clear()
        case "output" | "output_raw":
            run.console.append(content.line)
        case "summary":
            run.summary |= _items(content.update)
        case "config":
            run.config |= _items(content.update)
        case "run":
            _take_run(run, content)
        case "environment":
            run.facts.script = schema.text(content.program) or run.facts.script
            run.facts.git_commit = schema.text(content.git.commit) or run.facts.git_commit
        case "exit":
            run.exit_code = None if content.not_complete else content.exit_code
        case "preempting":
            run.preempted = True


def _take_run(run: _Run, content: Any) -> None:
    run.config |= _items(content.config.update)
    run.facts.params["wandb_run_id"] = schema.text(content.run_id)
    run.facts.run_name = schema.text(content.display_name) or run.facts.run_name
    run.facts.git_commit = schema.text(content.git.commit) or run.facts.git_commit
    run.resumed = content.resumed or run.resumed or None
    if run.started is None and 0 < content.start_time.seconds < 2**33:
        run.started = 1000 * content.start_time.seconds + content.start_time.nanos // 10**6


def _items(items: Any) -> dict[str, Any]:
    found = {schema.text(item.key or b".".join(item.nested_key)): _value(item) for item in items[:]}
    found = dict(sorted(found.items()))  # Newer clients write them in random order, and rows of one shape read faster.
    # Newer clients flatten an image or a histogram, so that its `_type` lies beside its width and size.
    if media := tuple(key.removesuffix("_type") for key in found if key.endswith("._type")):
        return {key: value for key, value in found.items() if not key.startswith(media)}
    return found


def _value(item: Any) -> object:
    if encoded := item.value_json or item.json:
        try:
            return jiter.from_json(encoded)
        except ValueError:
            return None
    typed = (getattr(item, name) for name in ("number", "integer", "boolean") if item.HasField(name))
    return next(typed, schema.text(item.text))


def _describe(traces: list[Trace], run: _Run, path: str) -> None:
    setup = params.setup_of({key: value for key, value in run.config.items() if not key.startswith("_wandb")})
    name = setup.run_name if run.facts.run_name in (None, setup.output_dir) else run.facts.run_name
    setup = replace(
        run.facts,
        params=setup.params | run.facts.params,
        run_name=name,
        output_dir=setup.output_dir,
        planned_steps=setup.planned_steps,
        planned_epochs=setup.planned_epochs,
    )
    for trace in traces:
        trace.setup = setup
    first, last = traces[0], traces[-1]
    first.resumed = run.resumed
    first.started = min(filter(None, (run.started, first.started)), default=None)
    if run.exit_code is not None:  # Until then the last step moves, and a summary's point would move with it.
        last = traces[-1] = replace(last, series={**last.series, **_only_in_summary(run, last)})
    last.ending = Ending.FINISHED if run.exit_code == 0 or "train_runtime" in last.series else Ending.OPEN
    last.failure = None if run.exit_code == 0 else _failure(run, path)


def _only_in_summary(run: _Run, trace: Trace) -> dict[str, Series]:
    spell = spelling.framework_of(run.history.names).spell
    logged = {key.partition(".")[0] for key in run.history.names}  # `loss.min` only sums up `loss`.
    own = {key: value for key, value in run.summary.items() if key.partition(".")[0] not in logged}
    row = {spell(key): value for key, value in own.items() if key[:1] != "_" and not wandb_history.is_media(value)}
    series = rows.columns([row], [trace.last_step or 0], None if trace.ended is None else [trace.ended])
    return {key: points for key, points in series.items() if key not in trace.series}


def _failure(run: _Run, path: str) -> Failure | None:
    if found := find_failure(path, schema.text(b"".join(run.console))):
        return found
    if run.preempted:
        return Failure(Cause.PREEMPTED, "the run marked itself as preempted", path, 0)
    if run.exit_code is None:
        return None
    return Failure(_CAUSES_BY_EXIT_CODE.get(run.exit_code, Cause.EXCEPTION), f"exit code {run.exit_code}", path, 0)
