"""Choosing a file's parser by its content."""

from typing import BinaryIO

from importer.errors import NotASourceError
from importer.model import File
from importer.parsers import documents
from importer.parsers.base import Bookmark, Parsed, ParseOptions
from importer.parsers.text import Text

_LFS_POINTER = "version https://git-lfs.github.com/spec/"


def parse(file: File, stream: BinaryIO, options: ParseOptions, bookmark: Bookmark | None = None) -> Parsed:
    """What one file says. The messages of NotASourceError and SourceError leave naming the file to the caller."""
    text = Text(stream)
    if not text.raw_head:
        raise NotASourceError("is empty")
    if text.head.startswith(_LFS_POINTER):
        raise NotASourceError("is a Git LFS pointer; run `git lfs pull` to fetch its content")
    if source := documents.read(file, text, options):
        return Parsed(source)
    from importer.parsers.console import parse_console

    return parse_console(file, text, options, bookmark)
