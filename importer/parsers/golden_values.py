"""Megatron-LM's golden values: per key, a list with a start and an interval, or a map keyed by step."""

from collections.abc import Mapping
from typing import Any

from importer.model import File, Series, Source, Trace
from importer.parsers import rows


def read(file: File, document: Mapping[str, Any]) -> Source | None:
    entries = {key: entry for key, entry in document.items() if isinstance(entry, dict) and "step_interval" in entry}
    rows.check_keys(len(entries))
    series = {name: points for key, entry in entries.items() for name, points in _series(key, entry).items()}
    return Source(file, "golden_values", (Trace(series),)) if series else None


def _series(key: str, entry: Mapping[str, Any]) -> dict[str, Series]:
    values = entry.get("values")
    start, interval = rows.whole_number(entry.get("start_step")), rows.whole_number(entry["step_interval"])
    if isinstance(values, list) and start is not None and interval is not None:
        values = {start + index * interval: value for index, value in enumerate(values)}
    if not isinstance(values, dict):
        return {}
    return rows.listed(key, list(values.values()), list(values))
