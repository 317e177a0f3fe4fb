"""Choosing a file's parser by its content."""

import re
from collections.abc import Callable
from typing import BinaryIO

from importer.errors import NotASourceError
from importer.model import File, Source
from importer.parsers import documents, wrapped
from importer.parsers.base import Bookmark, Parsed, ParseOptions
from importer.parsers.companions import marker, training_args, wandb_files, yaml_settings
from importer.parsers.console import parse_console
from importer.parsers.events import tensorboard, wandb
from importer.parsers.tables import delimited, json_lines
from importer.parsers.text import Text

_LFS_POINTER = "version https://git-lfs.github.com/spec/"
_CONTROL_CHARACTERS = re.compile(r"[\x01-\x06\x0e-\x19\x1c-\x1f]")


def _refuse_what_is_no_text(file: File, text: Text, options: ParseOptions) -> None:
    if not text.raw_head:
        raise NotASourceError("is empty")
    if text.head.startswith(_LFS_POINTER):
        raise NotASourceError("is a Git LFS pointer; run `git lfs pull` to fetch its content")
    start = text.head[:4096].replace("\0", "")  # A crash leaves runs of NULs in text files too.
    if 25 * (len(_CONTROL_CHARACTERS.findall(start)) - 1) > len(start):
        raise NotASourceError("is binary, and of no known format")


READERS: tuple[Callable[[File, Text, ParseOptions], Source | None], ...] = (
    tensorboard.read,
    wandb.read,
    training_args.read,
    _refuse_what_is_no_text,
    marker.read,
    yaml_settings.read,
    wrapped.read,
    json_lines.read,
    documents.read,
    delimited.read,
)
"""Each looks at the head, and gives None to pass a file on unread. What none takes may be a console log."""


def parse(file: File, stream: BinaryIO, options: ParseOptions, bookmark: Bookmark | None = None) -> Parsed:
    """What one file says. The messages of NotASourceError and SourceError leave naming the file to the caller."""
    text = Text(stream)
    for read in READERS:
        if source := read(file, text, options):
            return Parsed(source)
    parsed = parse_console(file, text, options, bookmark)
    return Parsed(wandb_files.placed(parsed.source), parsed.bookmark)
