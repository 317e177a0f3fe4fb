"""Users' edits. A tag outside `backfill.` is ours only while it is still what we last wrote."""

from collections.abc import Iterable, Mapping

from importer.uploader.mapping import spelling, tags
from importer.uploader.mapping.tags import Facts
from importer.uploader.matching.ledger import Entry


def signatures(written: Mapping[str, str]) -> dict[str, str]:
    return {key: _signature(value) for key, value in written.items()}


def edits_of(entry: Entry) -> Facts:
    """The tags that users added or changed, with None for those that they removed."""
    stored = {key: value for key, value in current(entry).items() if not key.startswith(tags.PREFIX)}
    if entry.run.tags.get(tags.ROLE) != tags.Role.TRAINING:
        stored.pop(tags.PARENT, None)
    written = entry.record.written
    changed: Facts = {key: value for key, value in stored.items() if written.get(key) != _signature(value)}
    return changed | dict.fromkeys(written.keys() - stored.keys())


def respecting(wanted: Mapping[str, str], entry: Entry, predecessors: Iterable[Entry] = ()) -> Facts:
    """The tags that the run should have: the wanted ones, but where users have spoken, on it or on a predecessor."""
    result: Facts = {**dict.fromkeys(entry.record.written), **wanted}
    for edited in (*predecessors, entry):
        result |= edits_of(edited)
    return result


def current(entry: Entry) -> dict[str, str]:
    return {**entry.run.tags, tags.NAME: entry.run.name}


def _signature(value: str) -> str:
    return spelling.digest(value, 8)
