"""Console output that a platform wrapped in JSON, a record a line: Kaggle's kernel logs and Docker's container logs."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import jiter

from importer.model import File, Source
from importer.parsers.base import ParseOptions
from importer.parsers.console import parse_console
from importer.parsers.text import Text

_FIRST_RECORD = re.compile(r'\s*(?:[\[,]\s*)?\{\s*"(?:stream_name|data|time|log)"\s*:')
_STREAM = re.compile(r'"stream(?:_name)?"\s*:\s*"std(?:out|err)"')
_PRINTED = re.compile(r'"(?:data|log)"\s*:\s*("(?:[^"\\\n]++|\\.)*+")')


def read(file: File, text: Text, options: ParseOptions) -> Source | None:
    if not (_FIRST_RECORD.match(text.head) and _STREAM.search(text.head)):
        return None
    source = parse_console(file, Text(io.BufferedReader(_Unwrapped(text))), options).source
    return replace(source, notes=(*source.notes, "its line numbers count the lines of the output inside the JSON"))


class _Unwrapped(io.RawIOBase):
    def __init__(self, text: Text) -> None:
        self._chunks = _printed(text)
        self._ready = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._ready = self._ready or memoryview(next(filter(None, self._chunks), b""))
        count = min(len(buffer), len(self._ready))
        buffer[:count], self._ready = self._ready[:count], self._ready[count:]
        return count


def _printed(text: Text) -> Iterator[bytes]:
    for block in text.blocks():
        yield "".join(map(_unquoted, _PRINTED.findall(block.text))).encode()


def _unquoted(quoted: str) -> str:
    try:
        return str(jiter.from_json(quoted.encode()))
    except ValueError:
        return "\n"
