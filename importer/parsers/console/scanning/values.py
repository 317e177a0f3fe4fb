"""The lines of a dialect -> columns of numbers.

A log repeats a few shapes of line millions of times. So the first line of a shape is taken apart pair by pair, and
gives a template that reads all lines of that shape in one go.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, compress

import numpy as np

from importer.model import Floats, Integers
from importer.parsers.console.knowledge.dialects import Pairs

_MAX_TEMPLATES = 16  # For one block. Past it, learning a shape costs more than reading its few lines pair by pair.
_FEW_LINES = 8


@dataclass(frozen=True, slots=True)
class Batch:
    """Bodies with the same keys."""

    which: Integers
    keys: tuple[str, ...]
    values: Floats  # A row for each body.


def batches(bodies: Sequence[bytes], pairs: Pairs) -> Iterator[Batch]:
    pattern = _compiled(pairs.pattern)
    left = np.arange(len(bodies))
    odd: list[int] = []
    for _ in range(_MAX_TEMPLATES):
        if len(left) < _FEW_LINES:
            break
        keys, template = _template(bodies[left[0]], pattern, pairs.number)
        found = list(map(_compiled(template).fullmatch, map(bodies.__getitem__, left.tolist())))
        fits = np.fromiter(map(bool, found), np.bool_, len(found))
        if keys and fits.any():
            numbers = list(chain.from_iterable(map(re.Match.groups, compress(found, found))))  # type: ignore[arg-type]
            yield Batch(left[fits], keys, floats(numbers).reshape(-1, len(keys)))
        if not fits[0]:
            odd.append(left[0])
            fits[0] = True
        left = left[~fits]
    yield from _pair_by_pair(bodies, [*odd, *left.tolist()], pattern)


def floats(numbers: Sequence[bytes]) -> Floats:
    try:
        return np.fromiter(map(float, numbers), np.float64, len(numbers))
    except ValueError:
        return np.array([float(number.replace(b",", b"")) for number in numbers])


def _pair_by_pair(bodies: Sequence[bytes], which: list[int], pattern: re.Pattern[bytes]) -> Iterator[Batch]:
    shapes: dict[tuple[str, ...], tuple[list[int], list[bytes]]] = {}
    for index in which:
        if found := [pair for pair in pattern.finditer(bodies[index]) if pair["number"]]:
            indices, numbers = shapes.setdefault(tuple(map(_key, found)), ([], []))
            indices.append(index)
            numbers += (pair["number"] for pair in found)
    for keys, (indices, numbers) in shapes.items():
        yield Batch(np.array(indices), keys, floats(numbers).reshape(-1, len(keys)))


def _template(body: bytes, pattern: re.Pattern[bytes], number: str) -> tuple[tuple[str, ...], str]:
    keys: list[str] = []
    pieces: list[str] = []
    done = 0
    for pair in pattern.finditer(body):
        if pair["number"]:
            keys.append(_key(pair))
            pieces += _loose(body[done : pair.start("key")]), re.escape(pair["key"].decode("latin-1"))
            pieces += _loose(body[pair.end("key") : pair.start("number")]), f"((?>{number}))"
            done = pair.end("number")
    return tuple(keys), "".join([*pieces, _loose(body[done:])]).encode("latin-1").decode(errors="surrogateescape")


def _loose(filler: bytes) -> str:
    """What lies between the values may differ in its padding and its digits."""
    escaped = re.escape(filler.decode("latin-1"))
    return re.sub(r"(?:\\ )+", " ++", re.sub(r"[0-9]+", r"\\d++", escaped))


def _key(pair: re.Match[bytes]) -> str:
    return pair["key"].decode(errors="replace").strip()


@lru_cache(maxsize=256)
def _compiled(pattern: str) -> re.Pattern[bytes]:
    return re.compile(pattern.encode(errors="surrogateescape"))
