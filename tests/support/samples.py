"""Seeded files of each format, for tests and the benchmark. They need only the project's own dependencies.

`WRITERS[name](folder, steps, seed)` writes one training with `len(KEYS)` points a step, and gives the file's path.
"""

import json
import math
import random
import struct
import zlib

import google_crc32c

KEYS = ("loss", "grad_norm", "learning_rate", "accuracy")
START = 1_700_000_000


def history(steps, seed=0):
    noise = random.Random(seed).random
    for step in range(1, steps + 1):
        loss = 0.5 + 3 * math.exp(-3 * step / steps) + noise() / 10
        yield step, dict(zip(KEYS, (loss, 1 + noise(), 1e-4 * (1 - step / (steps + 1)), 1 - loss / 4), strict=True))


def varint(number):
    number &= (1 << 64) - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, content):
    """A protobuf field: an integer, or text or a message."""
    if isinstance(content, int):
        return varint(number << 3) + varint(content)
    content = content.encode() if isinstance(content, str) else content
    return varint(number << 3 | 2) + varint(len(content)) + content


def tf_record(data):
    def checksum(part):
        crc = google_crc32c.value(part)
        return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)

    length = struct.pack("<Q", len(data))
    return length + checksum(length) + data + checksum(data)


def event_file(scalars):
    """From (tag, step, value) or (tag, step, value, seconds)."""
    records = [b"\x09" + struct.pack("<d", START) + field(3, "brain.Event:2")]
    for number, (tag, step, value, *seconds) in enumerate(scalars, 1):
        summary = field(1, field(1, tag) + b"\x15" + struct.pack("<f", value))
        time = struct.pack("<d", seconds[0] if seconds else START + number)
        records.append(b"\x09" + time + field(2, step) + field(5, summary))
    return b"".join(map(tf_record, records))


def wandb_file(records):
    data = bytearray(b":W&B\xe1\xbe\x00")
    for rest in records:
        is_first = True
        while is_first or rest:
            if (room := 32768 - len(data) % 32768) < 7:
                data += bytes(room)
                room = 32768
            fragment, rest = rest[: room - 7], rest[room - 7 :]
            kind = (2 if rest else 1) if is_first else (3 if rest else 4)
            data += struct.pack("<IHB", zlib.crc32(bytes([kind]) + fragment), len(fragment), kind) + fragment
            is_first = False
    return bytes(data)


def _wandb_records(steps, seed):
    yield field(17, field(1, f"run{seed}") + field(17, field(1, START)))
    for step, row in history(steps, seed):
        items = (row | {"_step": step, "_timestamp": START + step}).items()
        yield field(2, b"".join(field(1, field(1, key) + field(16, json.dumps(value))) for key, value in items))
    yield field(18, b"")


def _lists(steps, seed):
    rows = [row for _, row in history(steps, seed)]
    return {key: [row[key] for row in rows] for key in KEYS}


def _csv(steps, seed):
    lines = [("step", *KEYS), *((step, *row.values()) for step, row in history(steps, seed))]
    return "".join(",".join(map(str, line)) + "\n" for line in lines)


def _json_lines(steps, seed):
    return "".join(json.dumps({"step": step} | row) + "\n" for step, row in history(steps, seed))


def _golden_values(steps, seed):
    bounds = {"start_step": 1, "end_step": steps, "step_interval": 1}
    lists = _lists(steps, seed).items()
    return json.dumps({key: bounds | {"values": dict(enumerate(values, 1))} for key, values in lists}, indent=4)


def _events(steps, seed):
    return event_file((key, step, row[key], START + step) for step, row in history(steps, seed) for key in KEYS)


def _writer(name, make):
    def write(folder, steps, seed=0):
        content = make(steps, seed)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name

    return write


WRITERS = {
    "tensorboard": _writer(f"events.out.tfevents.{START}.node01.1.0", _events),
    "wandb": _writer("run-sample.wandb", lambda steps, seed: wandb_file(_wandb_records(steps, seed))),
    "csv": _writer("metrics.csv", _csv),
    "jsonl": _writer("metrics.jsonl", _json_lines),
    "baseline": _writer("baseline.json", lambda steps, seed: json.dumps(_lists(steps, seed), indent=4)),
    "golden_values": _writer("golden_values.json", _golden_values),
}
