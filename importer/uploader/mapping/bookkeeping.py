"""The bookkeeping that a run carries in its tags, so that the server is the only record of what was imported.

This format is permanent. Readers ignore fields that they don't know, and take a tag that they cannot read as absent,
which only ever costs a closer look at the run. A change that older readers would misread needs a new `SCHEMA_VERSION`.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar, get_origin, get_type_hints

import numpy as np

from importer.model import EXACT, Fingerprint, Metrics, Rounding, Series
from importer.uploader.mapping.spelling import LONGEST_TAG

SCHEMA_VERSION = 1

SCHEMA = "backfill.schema"
CREATION = "backfill.creation"  # Random, so that a store finds the run again when a create's reply is lost.
FINGERPRINTS = "backfill.fingerprints"
FIRST_POINT = "backfill.first_point"  # Of a launch: `step:digest`.
ROUNDING = "backfill.rounding"
RECORD = "backfill.record"
COMPLETE = "backfill.complete"
UNDONE = "backfill.undone"

INCOMPLETE = "false"
_MOST_PLACES = 8  # Of one digest. Hundreds of rank logs may share it.
_SAMPLE_GAPS = 10
_Value = TypeVar("_Value")


@dataclass(frozen=True)
class Mark:
    """The completion mark, which is cleared before points or params are written, and set last."""

    params: str = ""  # The digest of the params that are accounted for.
    points: str = ""  # The same for the points up to `until`. Empty if only the history can tell.
    until: int | None = None  # The run holds no point after this step.
    curve: str = ""  # The key of the loss, or else of the longest series.
    sample: str = ""  # A few of that curve's points, as `step:value`. They tell a sweep's runs apart unread.


@dataclass(frozen=True)
class Extent:
    """How much of a training its files showed. It tells files that grew from files that were lost."""

    digest: str = ""  # Of their names and sizes, which a move or a copy leaves alone.
    sources: str = ""  # Short fingerprint digests, separated by spaces.
    files: int = 0
    log_bytes: int = 0
    params: int = 0
    launches: int = 0
    last_step: int = -1
    furthest_step: int = -1  # Of any launch, abandoned or not.
    finished: bool = False
    modified: int = 0


@dataclass(frozen=True)
class Record:
    """What we last wrote, and from what."""

    reading: str = ""  # The digest of the version and config.
    extent: Extent | None = None
    live: bool = False  # A sync found that it may still go on.
    fullest: Extent | None = None  # What the files showed before sources were lost. None if none are missing.
    written: Mapping[str, str] = field(default_factory=dict)  # A digest for each tag that users may edit.
    artifacts: Mapping[str, str] = field(default_factory=dict)  # A digest for each.


_TYPES: dict[type, dict[str, Any]] = {
    kind: {name: Mapping if get_origin(hint) is Mapping else hint for name, hint in get_type_hints(kind).items()}
    for kind in (Mark, Extent, Record, Rounding)
}


def encode(value: Mark | Record) -> str:
    return json.dumps(value, default=vars, separators=(",", ":"), sort_keys=True, ensure_ascii=False)


def is_too_new(tags: Mapping[str, str]) -> bool:
    schema = tags.get(SCHEMA, "")
    return schema.isdecimal() and float(schema) > SCHEMA_VERSION


def mark_of(tags: Mapping[str, str]) -> Mark | None:
    stored = _object(tags.get(COMPLETE))
    return _decode(Mark, stored) if stored else None


def encode_sample(curve: Series) -> str:
    """Most runs of a sweep part early, so the points thin out towards the end."""
    chosen = curve[np.array(sorted({round(len(curve) ** (n / _SAMPLE_GAPS)) - 1 for n in range(_SAMPLE_GAPS + 1)}))]
    return " ".join(
        f"{step}:{value!r}" for step, value in zip(chosen.steps.tolist(), chosen.values.tolist(), strict=True)
    )


def sample_of(mark: Mark) -> Metrics:
    try:
        steps, values = zip(*(point.split(":") for point in mark.sample.split()), strict=True)
        return {mark.curve: Series.of(list(map(int, steps)), list(map(float, values)), [0] * len(steps))}
    except (ValueError, OverflowError):
        return {}


def record_of(tags: Mapping[str, str]) -> Record:
    stored = _object(tags.get(RECORD))
    for name in ("extent", "fullest"):
        if isinstance(stored.get(name), dict):
            stored[name] = _decode(Extent, stored[name])
    return _decode(Record, stored) or Record()


def rounding_of(tags: Mapping[str, str]) -> Rounding:
    """The coarsest of all that ever gave the run a point."""
    return _decode(Rounding, _object(tags.get(ROUNDING))) or EXACT


def encode_rounding(rounding: Rounding) -> str | None:
    bounds = {"relative": float(rounding.relative), "absolute": float(rounding.absolute)}
    return None if rounding == EXACT else json.dumps(bounds)


def fingerprints_of(tags: Mapping[str, str]) -> frozenset[Fingerprint]:
    places = {digest: each for digest, each in _object(tags.get(FINGERPRINTS)).items() if isinstance(each, list)}
    return frozenset(Fingerprint(digest, str(place)) for digest in places for place in places[digest])


def encode_fingerprints(*by_priority: Iterable[Fingerprint]) -> str:
    """Places by digest, as many as fit in a tag."""
    places: defaultdict[str, list[str]] = defaultdict(list)
    room = LONGEST_TAG - len("{}")
    for fingerprint in (each for fingerprints in by_priority for each in sorted(fingerprints)):
        needed = len(json.dumps({fingerprint.digest: [fingerprint.place]}, ensure_ascii=False))
        if needed <= room and len(places[fingerprint.digest]) < _MOST_PLACES:
            places[fingerprint.digest].append(fingerprint.place)
            room -= needed
    ordered = {digest: sorted(places[digest]) for digest in sorted(places)}
    return json.dumps(ordered, separators=(",", ":"), ensure_ascii=False)


def _object(text: str | None) -> dict[str, Any]:
    try:
        value = json.loads(text) if text else None
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def _decode(kind: type[_Value], stored: Mapping[str, Any]) -> _Value | None:
    types = _TYPES[kind]
    known = {name: value for name, value in stored.items() if name in types}
    return kind(**known) if all(isinstance(value, types[name]) for name, value in known.items()) else None
