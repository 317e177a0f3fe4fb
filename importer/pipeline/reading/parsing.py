"""One file's content -> pickles, by the least work that gives the same result."""

import io
from dataclasses import replace
from posixpath import basename, dirname
from typing import BinaryIO, NamedTuple, cast

from importer import archive, parsers
from importer.archive import names
from importer.errors import NotASourceError
from importer.model import File
from importer.parsers import Bookmark, Parsed, ParseOptions
from importer.parsers.base import HALF_WRITTEN
from importer.pipeline.reading.pickling import Pickled, pack

_LARGEST_TWIN = 64 << 10  # No more than a stream's buffer.


class Packed(NamedTuple):
    source: Pickled  # It may name a twin of the file, rather than the file itself.
    bookmark: Bookmark | None = None


class Parsing:
    """Every checkpoint of a training holds the same settings files. Of such twins, only the first is parsed."""

    def __init__(self, options: ParseOptions) -> None:
        self._options = options
        self._last: dict[str, tuple[tuple[str, bytes], Packed | str]] = {}  # By name. Text is why it is no source.

    def parse(self, file: File, content: BinaryIO, bookmark: Bookmark | None = None) -> Packed:
        folder, name = dirname(file.path), basename(file.path)
        whole = _whole(content, file.size) if file.size < _LARGEST_TWIN and names.checkpoint_around(folder) else None
        if whole is None:
            parsed = self._parse(file, content, bookmark)
            return Packed(pack(parsed.source), parsed.bookmark)
        identity = dirname(folder), whole
        known, outcome = self._last.get(name, (None, ""))
        if known != identity:
            try:
                source = self._parse(file, content).source
                outcome = Packed(pack(source))
                if source.traces:  # What it says may depend on where and when it was written.
                    return outcome
            except NotASourceError as error:
                outcome = str(error)
            self._last[name] = identity, outcome
        if isinstance(outcome, str):
            raise NotASourceError(outcome)
        return outcome

    def _parse(self, file: File, content: BinaryIO, bookmark: Bookmark | None = None) -> Parsed:
        parsed = parsers.parse(file, content, self._options, bookmark)
        if archive.is_cut_short(content) and HALF_WRITTEN not in parsed.source.notes:
            return Parsed(replace(parsed.source, notes=(*parsed.source.notes, HALF_WRITTEN)))
        return parsed


def _whole(content: BinaryIO, size: int) -> bytes | None:
    """All of a small file, left unread. None if it is compressed, or has changed since it was listed."""
    head = cast(io.BufferedReader, content).peek(size + 1)
    return head if len(head) == size else None
