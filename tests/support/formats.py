"""Parsing bytes in memory, views of the result, and the mutations that the fuzzer and its quick test share."""

import io
import json
import re
import zipfile
from datetime import UTC
from pathlib import Path

from importer.model import File
from importer.parsers import ParseOptions, parse
from importer.parsers.events import frames
from tests.support.samples import tf_record, wandb_file

ROOT = Path(__file__).parents[2]
GOLDEN = ROOT / "tests/data/golden"


def read(content, name="log.txt"):
    data = content.encode() if isinstance(content, str) else content
    return parse(File(f"/archive/{name}", len(data), 0), io.BytesIO(data), ParseOptions(UTC)).source


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def points(trace):
    pairs = {key: zip(each.steps.tolist(), each.values.tolist(), strict=True) for key, each in trace.series.items()}
    return {key: dict(each) for key, each in pairs.items()}


def points_of(content, name="log.txt"):
    (trace,) = read(content, name).traces
    return points(trace)


def specimens():
    """A file of every kind that any parser reads, by name."""
    paths = [*GOLDEN.glob("*/**/*"), *(ROOT / "examples").rglob("*"), *ROOT.glob("tests/data/live-params/*/out/*")]
    kept = (
        path for path in sorted(paths) if path.is_file() and "checkpoint-" not in str(path) and path.suffix != ".md"
    )
    return {str(path.relative_to(ROOT)): path.read_bytes() for path in kept}


_TOKEN = re.compile(rb'"[^"\n]*"|-?\d[\d.e+-]*|\w+')
_ODD = [
    *b'NaN -Infinity null true 0 -1 0.5 1e308 1e999 "" "7" "1/0" "step"'.split(),
    *(b"%d" % number for number in (2**63 - 1, -(2**63), 2**31, 2**64)),
    *b'[] {} [[1]] {"a":{"b":1}} "\\ud800" "\\u0000" step epoch loss , ; " \r \0 \xff \x1b[2K &a *a !!int <<:'.split(
        b" "
    ),
    b"9" * 400,
    "损失@5".encode(),
]
_RUNS = [b" ", b"0", b"[", b'{"a":', b"|", b"\r", b"=", b"a", b",", b"'", b"\\", b"1.", b"1/", b": "]


def mutated(data, random):
    """Mostly inside the checksums of a format that has them, since damage outside them tests little."""
    if random.random() < 0.8:
        if frames.is_tf_header(data):
            return b"".join(map(tf_record, _one_mutated(frames.tf_records([data], frames.Losses()), random)))
        if data.startswith(frames.WANDB_MAGIC):
            return wandb_file(_one_mutated(frames.wandb_records([data], frames.Losses()), random))
        if data.startswith(b"PK"):
            return _with_pickle_mutated(data, random)
    for _ in range(random.randint(1, 4)):
        data = _edited(data, random)
    return data


def _one_mutated(records, random):
    records = list(records)
    index = random.randrange(len(records))
    record = bytearray(records[index])
    for _ in range(random.randint(1, 3)):
        record[random.randrange(len(record))] = random.choice([0, 1, 0x7F, 0xFF, random.randrange(256)])
    records[index] = bytes(record)
    return records if random.random() < 0.7 else random.choices(records, k=len(records))


def _with_pickle_mutated(data, random):
    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as original, zipfile.ZipFile(packed, "w") as copy:
        name = next(name for name in original.namelist() if name.endswith("data.pkl"))
        copy.writestr(name, _one_mutated([original.read(name)], random)[0])
    return packed.getvalue()


def _edited(data, random):
    at, rows = random.randrange(len(data) + 1), data.splitlines(keepends=True)
    match random.randrange(8):
        case 0:
            return data[:at] + data[at + random.randint(1, 40) :]
        case 1:
            return data[:at] + random.randbytes(1) + data[at + 1 :]
        case 2:
            return data[:at] + random.choice(_RUNS) * random.choice([3, 300, 30_000]) + data[at:]
        case 3:
            return b"".join(random.choices(rows, k=len(rows)) if rows else [])
        case 4:
            return data + data[at:]
    token = _TOKEN.search(data, at)
    return data[: token.start()] + random.choice(_ODD) + data[token.end() :] if token else data[:at]
