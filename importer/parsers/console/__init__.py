"""What a training program printed."""

from importer.errors import NotASourceError
from importer.model import Failure, File
from importer.parsers.base import Bookmark, Parsed, ParseOptions
from importer.parsers.text import Text


def parse_console(file: File, text: Text, options: ParseOptions, bookmark: Bookmark | None = None) -> Parsed:
    raise NotASourceError("holds no training output")


def find_failure(path: str, text: str) -> Failure | None:
    return None
