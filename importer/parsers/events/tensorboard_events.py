"""TensorBoard's events -> scalars, texts and hparams. Old and new encodings become one shape here."""

import struct
from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from importer.model import Save
from importer.parsers import rows
from importer.parsers.events import schema
from importer.parsers.events.frames import Losses
from importer.parsers.rows import Cells

_messages = schema.on_first_use(
    {
        "Event": "wall_time=1:double step=2:int64 summary=5:Summary session_log=7:SessionLog",
        "SessionLog": "status=1:int32 checkpoint_path=2:bytes",
        "Summary": "value=1:Value*",
        "Value": "tag=1:bytes simple_value=2:float tensor=8:Tensor metadata=9:Metadata",
        "Metadata": "plugin_data=1:Plugin",
        "Plugin": "name=1:bytes content=2:bytes",
        "Tensor": """dtype=1:int32 shape=2:Shape content=4:bytes floats=5:float* doubles=6:double* ints=7:int32*
                     strings=8:bytes* longs=10:int64* bools=11:bool* halves=13:int32*""",
        "Shape": "dim=2:Dimension*",
        "Dimension": "size=1:int64",
        "HParams": "session_start_info=3:Session",
        "Session": "hparams=1:HParam*",
        "HParam": "key=1:bytes value=2:Setting",
        "Setting": "number=2:double text=3:bytes flag=4:bool",
    }
)
_HALF, _BFLOAT16 = 19, 14
_STRUCT_CODES = {1: "<f", 2: "<d", 3: "<i", 4: "B", 5: "<h", 6: "b", 9: "<q", 10: "?", _HALF: "<e", _BFLOAT16: "<f"}
_SESSION_START, _SESSION_CHECKPOINT = 1, 3
_LAST_SECOND = 2**33


@dataclass(slots=True)
class Events:
    """Each scalar is a row of its own."""

    tags: dict[bytes, int] = field(default_factory=dict)
    tag_numbers: "array[int]" = field(default_factory=lambda: array("i"))
    steps: "array[int]" = field(default_factory=lambda: array("q"))
    seconds: "array[float]" = field(default_factory=lambda: array("d"))
    values: "array[float]" = field(default_factory=lambda: array("d"))
    texts: dict[str, str] = field(default_factory=dict)
    hparams: dict[str, object] = field(default_factory=dict)
    saves: list[Save] = field(default_factory=list)
    opened: float | None = None  # In seconds too.
    purged_from: int | None = None  # The writer's own word that it resumed, and replaces the steps from this one on.
    plugins: dict[bytes, bytes] = field(default_factory=dict)  # Only a tag's first value names its plugin.

    def cells(self) -> dict[str, Cells]:
        numbers, values = np.frombuffer(self.tag_numbers, np.int32), np.frombuffer(self.values)
        by_tag = np.split(np.argsort(numbers, kind="stable"), np.cumsum(np.bincount(numbers))[:-1])
        return {schema.text(tag): (own, values[own]) for tag, own in zip(self.tags, by_tag, strict=False)}

    def times(self) -> np.ndarray | None:
        seconds = np.frombuffer(self.seconds)
        return np.rint(1000 * seconds).astype(np.int64) if ((seconds > 0) & (seconds < _LAST_SECOND)).all() else None


def decode(records: Iterable[bytes], losses: Losses) -> Events:
    events, parse = Events(), _messages()["Event"].FromString
    tags = events.tags
    for record in records:
        try:
            event = parse(record)
        except DecodeError:
            losses.damaged += 1
            continue
        values = event.summary.value
        if not values:
            _note_session(events, event)
        for value in values[:]:  # A slice is made in one call, while iterating asks for each item.
            number = value.simple_value
            if number or value.HasField("simple_value") or (number := _unusual(events, value)) is not None:
                if (tag := value.tag) not in tags:
                    tags[tag] = len(tags)
                    rows.check_keys(len(tags))
                events.tag_numbers.append(tags[tag])
                events.steps.append(event.step)
                events.seconds.append(event.wall_time)
                events.values.append(number)
    return events


def _note_session(events: Events, event: Any) -> None:
    seconds = event.wall_time if 0 < event.wall_time < _LAST_SECOND else None
    events.opened = events.opened or seconds
    session = event.session_log
    if session.status == _SESSION_START and event.step > 1 and not events.tags:
        events.purged_from = event.step
    elif session.status == _SESSION_CHECKPOINT:
        time = None if seconds is None else round(1000 * seconds)
        events.saves.append(Save(event.step, schema.text(session.checkpoint_path) or None, time))


def _unusual(events: Events, value: Any) -> float | None:
    """The number in a tensor, if it is a scalar. Texts and hparams are set aside on the way."""
    if value.HasField("metadata"):
        events.plugins.setdefault(value.tag, value.metadata.plugin_data.name)
    plugin = events.plugins.get(value.tag, b"")
    if plugin in (b"scalars", b""):
        return _scalar(value.tensor)
    if plugin == b"text" and value.tensor.strings:
        name = schema.text(value.tag).removesuffix("/text_summary")
        events.texts.setdefault(name, schema.text(value.tensor.strings[0]))
    elif plugin == b"hparams":
        events.hparams |= _hparams(value.metadata.plugin_data.content)
    return None


def _scalar(tensor: Any) -> float | None:
    code = _STRUCT_CODES.get(tensor.dtype)
    if code is None or any(dimension.size != 1 for dimension in tensor.shape.dim):
        return None
    if listed := tensor.floats or tensor.doubles or tensor.ints or tensor.longs or tensor.bools:
        return float(listed[0])
    content = struct.pack("<H", tensor.halves[0] & 0xFFFF) if tensor.halves else tensor.content
    if tensor.dtype == _BFLOAT16:  # The upper half of a float.
        content = b"\0\0" + content
    return float(struct.unpack(code, content)[0]) if len(content) == struct.calcsize(code) else None


def _hparams(content: bytes) -> dict[str, object]:
    try:
        entries = _messages()["HParams"].FromString(content).session_start_info.hparams
    except DecodeError:
        return {}
    return {schema.text(entry.key): _setting(entry.value) for entry in entries}


def _setting(value: Any) -> object:
    if value.HasField("number"):  # Integers are stored as doubles too.
        return int(value.number) if value.number.is_integer() and abs(value.number) < 2**53 else value.number
    return value.flag if value.HasField("flag") else schema.text(value.text)
