"""Keys and text as MLflow accepts them, on every database. All text is redacted before it is cut."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache

from importer.redaction import MASK, redact, redact_params

LONGEST_KEY = 250
LONGEST_PARAM = 6000
LONGEST_TAG = 8000

_ILLEGAL = re.compile(r"[^\w\-. :/]")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_LOGIN = re.compile(r"^.*@")
_SUFFIX_DIGITS = 6
_PLACE_DIGITS = 4  # Enough to tell neighbours apart, and too few to confirm a guess at a secret.


def digest(text: str, digits: int = 16) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:digits]


@lru_cache(maxsize=1 << 12)  # Trainings share most of their tags.
def text(value: str, limit: int = LONGEST_TAG) -> str:
    return _storable(redact(value), limit)


@lru_cache(maxsize=1 << 12)
def place(path: str) -> str:
    """A path as a run records it. Folders that differ only in what the redactor hides stay apart."""
    if redact(path) == path:
        return _storable(path, LONGEST_TAG)
    scheme, separator, rest = path.rpartition("://")
    parts = (_LOGIN.sub("", rest) if separator else rest).split("/")
    hidden = (part if redact(part) == part else f"{MASK}{digest(part, _PLACE_DIGITS)}" for part in parts)
    return _storable(scheme + separator + "/".join(hidden), LONGEST_TAG)


def keys(written: Iterable[str]) -> dict[str, str]:
    """A legal key for each, and never the same for two. One that is legal already keeps its spelling."""
    cleaned = {key: _clean(key) for key in written}
    taken = {key for key, legal in cleaned.items() if key == legal}
    for key, legal in cleaned.items():
        if key != legal:
            while legal in taken:
                legal = _with_suffix(legal, key + legal)
            taken.add(legal)
            cleaned[key] = legal
    return cleaned


def params(written: Mapping[str, str]) -> dict[str, str]:
    """Legal keys with redacted values, in the order given."""
    legal = keys(written)
    return {legal[key]: _param_value(key, value) for key, value in written.items()}


@lru_cache(maxsize=1 << 14)
def _param_value(key: str, value: str) -> str:
    [redacted] = redact_params({key: value}).values()
    return _storable(redacted, LONGEST_PARAM)


def _storable(value: str, limit: int) -> str:
    return _UNSTORABLE.sub("\ufffd", value[:limit])


@lru_cache(maxsize=1 << 14)
def _clean(key: str) -> str:
    legal = _as_path(_ILLEGAL.sub("_", unicodedata.normalize("NFC", redact(key))))
    return legal if len(legal) <= LONGEST_KEY else _with_suffix(legal, key)


def _as_path(key: str) -> str:
    """MLflow takes only keys that are normal relative paths."""
    path = "/".join(part if part not in ("", ".", "..") else "_" * max(1, len(part)) for part in key.split("/"))
    return "_" + path[1:] if path.startswith("..") else path


def _with_suffix(legal: str, source: str) -> str:
    return f"{legal[: LONGEST_KEY - _SUFFIX_DIGITS - 1]}_{digest(source, _SUFFIX_DIGITS)}"
