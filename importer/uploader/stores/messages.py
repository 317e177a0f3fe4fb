"""Wording that the stores' errors share."""

import textwrap

from importer.errors import UsageError
from importer.redaction import redact


def one_line(error: object) -> str:
    """Another program's complaint, made fit to stand inside ours."""
    first_line = redact(str(error)).strip().partition("\n")[0]
    return textwrap.shorten(first_line.partition(". See http")[0], 400, placeholder="...")


def not_a_tracking_uri(uri: str) -> UsageError:
    forms = "http://host:port, sqlite:///path or postgresql://host/database"
    return UsageError(f"{redact(uri)} is not a tracking URI: write {forms}")
