"""A stream -> what that one source says. Parsers know nothing of MLflow, or of other files."""

from importer.parsers.base import Bookmark, Dialect, Parsed, ParseOptions
from importer.parsers.dispatch import parse

__all__ = ["Bookmark", "Dialect", "ParseOptions", "Parsed", "parse"]
