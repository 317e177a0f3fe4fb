"""Each folder of tests/data/golden reads as the text file beside it says.

To write those anew, run `UPDATE_GOLDEN=1 pytest tests/parsers/formats/test_golden.py`, and read the diff.
"""

import os
from dataclasses import fields, is_dataclass
from enum import Enum

import pytest

from importer.model import Series
from tests.support.formats import GOLDEN, read


def shown(name, value, depth=0):
    """A line for each part of a value that is not the default."""
    indent = "  " * depth
    if isinstance(value, Series):
        pairs = " ".join(f"{step}={each}" for step, each in zip(value.steps, value.values, strict=True))
        return [f"{indent}{name}: {pairs}" + ("" if value.times is None else f" (from {value.times[0]})")]
    if is_dataclass(value):
        parts = [(each.name, part) for each in fields(value) if (part := getattr(value, each.name)) != each.default]
    elif isinstance(value, dict | tuple):
        parts = value.items() if isinstance(value, dict) else enumerate(value, 1)
    else:
        return [f"{indent}{name}: {value.name if isinstance(value, Enum) else repr(value)}"]
    below = [line for key, part in parts if key != "file" for line in shown(key, part, depth + 1)]
    return [f"{indent}{name}", *below] if below else []


@pytest.mark.parametrize("case", sorted(path.name for path in GOLDEN.iterdir() if path.is_dir()))
def test_a_sample_reads_as_expected(case):
    names = sorted(str(path.relative_to(GOLDEN)) for path in (GOLDEN / case).rglob("*") if path.is_file())
    actual = "".join(f"{line}\n" for name in names for line in shown(name, read((GOLDEN / name).read_bytes(), name)))
    expected = GOLDEN / f"{case}.txt"
    if os.environ.get("UPDATE_GOLDEN"):
        expected.write_text(actual, encoding="utf-8")
    assert actual == expected.read_text(encoding="utf-8")
