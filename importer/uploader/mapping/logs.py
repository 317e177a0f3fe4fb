"""Whole logs as artifacts: redacted, with each progress bar as it was last drawn, under a name that the UI previews."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from posixpath import basename, commonpath, dirname

from importer import archive
from importer.model import File, Training
from importer.parsers.text import Text
from importer.redaction import redact
from importer.uploader.mapping import spelling
from importer.uploader.mapping.wanted import Bundle

_BAR = re.compile(r"\d%\||\dit \[\d|\d/\d+ [\[━]")
_CONTROL = re.compile(r"\x1b\[[\d;?]*[A-Za-z]|[\0\x08\x1b]")
_BAR_END = re.compile(r"(?:it/s|s/it|/s|/step)[^\]]{0,200}\]")
_UNSAFE = re.compile(r"[^\w.-]+", re.ASCII)
_KEY_OPENING, _KEY_CLOSING = "-----BEGIN ", "-----END "
_LONGEST_KEY = 16 * 1024


def attachment(training: Training, scratch: ExitStack) -> Bundle | None:
    logs = [member.file for member in training.members if member.format.endswith("_log")]
    if not logs:
        return None
    digest = spelling.digest(repr(sorted((basename(log.path), log.size) for log in logs)), 8)
    return Bundle(digest, lambda: {name: _copy(log, scratch) for name, log in _named(logs).items()})


def fold(text: str) -> str:
    """Drop each bar that the next one drew over. Other text that shared its line stays."""
    lines = []
    for line in text.replace("\r\n", "\n").split("\n"):
        *drawn_over, last = line.rstrip("\r").split("\r")
        lines += [rest for part in drawn_over if (rest := _beside_bar(part).strip())]
        lines.append(last)
    return "\n".join(lines)


def _beside_bar(part: str) -> str:
    if not _BAR.search(part):
        return part
    end = _BAR_END.search(part)
    return part[end.end() :] if end else ""


def _named(logs: list[File]) -> dict[str, File]:
    top = commonpath([dirname(log.path).replace("://", "/") for log in logs])
    named: dict[str, File] = {}
    for log in logs:
        below = spelling.text(log.path.replace("://", "/").removeprefix(top))
        name = _UNSAFE.sub("_", below).strip("_.")[-150:].removesuffix(".log")
        named[f"logs/{name}-{len(named)}.log" if f"logs/{name}.log" in named else f"logs/{name}.log"] = log
    return named


def _copy(log: File, scratch: ExitStack) -> Path:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", errors="replace", delete=False) as copy:
        scratch.callback(Path(copy.name).unlink)
        copy.writelines(redact(_CONTROL.sub("", fold(block))) for block in _blocks(log))
    return Path(copy.name)


def _blocks(log: File) -> Iterator[str]:
    """Pieces of the text, none of which ends inside a private key: the only secret that spans lines."""
    pending = ""
    with archive.open_file(log) as stream:
        for block in Text(stream).blocks():
            text = pending + block.text
            opening = text.rfind(_KEY_OPENING, -_LONGEST_KEY)
            cut = opening if opening > text.rfind(_KEY_CLOSING) else len(text)
            yield text[:cut]
            pending = text[cut:]
    yield pending
