"""Files that are one JSON object: decoded once, then offered to each reader."""

import re

import jiter

from importer.errors import NotASourceError, SourceError
from importer.model import File, Source
from importer.parsers.base import MAX_DOCUMENT_BYTES, ParseOptions
from importer.parsers.text import Text


def read(file: File, text: Text, options: ParseOptions) -> Source | None:
    if not re.match(r'\s*\{\s*"', text.head):
        return None
    from importer.parsers import baseline, golden_values, trainer_state

    try:
        document = jiter.from_json(text.whole(MAX_DOCUMENT_BYTES).encode())
    except ValueError as error:
        if '"log_history"' in text.head:
            raise SourceError(f"is broken JSON ({error}); restore or exclude it") from None
        raise NotASourceError("holds no training") from None
    if source := trainer_state.read(file, document) or golden_values.read(file, document) or baseline.read(file, document):
        return source
    raise NotASourceError("holds no training")
