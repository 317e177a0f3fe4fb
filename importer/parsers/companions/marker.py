"""Megatron's `latest_checkpointed_iteration.txt`, whose content is too short to tell what it is."""

from posixpath import basename

from importer.errors import NotASourceError
from importer.model import Companion, File, Source
from importer.parsers import rows
from importer.parsers.base import ParseOptions
from importer.parsers.text import Text


def read(file: File, text: Text, options: ParseOptions) -> Source | None:
    if basename(file.path) != "latest_checkpointed_iteration.txt":
        return None
    if (step := rows.whole_number(text.head.rstrip("\0"))) is None:
        raise NotASourceError("names no iteration")  # Converted weights are marked `release`.
    return Source(file, "checkpoint_marker", companion=Companion(latest_checkpoint=step))
