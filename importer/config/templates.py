"""Text with `{word}`s in it, filled from a training and from the parts of its path. Nothing else is special."""

import re
from collections.abc import Iterable, Mapping
from posixpath import basename, dirname

from importer.config.checks import mistake, nearest
from importer.model import Training

_FIELD = re.compile(r"\{([^{}\"']*)\}")
_OWN_FIELDS = ("name", "folder", "parent", "format")


def fields_of(training: Training, path: str) -> dict[str, str]:
    values = training.name, basename(path), basename(dirname(path)), training.format
    return dict(zip(_OWN_FIELDS, values, strict=True))


def check(template: str, parts: Iterable[str], key: str) -> None:
    known = [*parts, *_OWN_FIELDS]
    for word in _FIELD.findall(template):
        if word not in known:
            raise mistake(key, f"uses `{{{word}}}`, which no `match` gives it; {nearest(word, known)}")


def fill(template: str, fields: Mapping[str, str]) -> str:
    return _FIELD.sub(lambda found: fields[found[1]], template)
