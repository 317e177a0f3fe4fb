"""The one meaning of a glob, as in `.gitignore`.

`*` and `?` stay within one part of a path, and `**` spans any number of parts. A glob that starts with `/` or a
scheme matches from the top; any other matches at any depth.
"""

import re
from collections.abc import Callable, Iterable
from functools import cache

_TOKEN = re.compile(r"\*\*/|\*+|\?|\[!?\w[\w-]*\]|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def translate(glob: str) -> str:
    """The regular expression for a glob's own text, with no anchors."""
    return "".join(map(_translate_token, _TOKEN.findall(glob)))


def _translate_token(token: str) -> str:
    if token.startswith("[") and len(token) > 1:
        return token.replace("[!", "[^/")
    return _WILDCARDS.get(token[:3] if token == "**/" else token[:2]) or re.escape(token)


def is_absolute(glob: str) -> bool:
    return glob.startswith("/") or "://" in glob


def start_of(glob: str) -> str:
    """The regular expression for where a match may begin."""
    return "^" if is_absolute(glob) else "/"


@cache
def _compile(globs: tuple[str, ...], end: str) -> re.Pattern[str]:
    choices = (start_of(glob) + translate(glob.removeprefix("./").rstrip("/")) + end for glob in globs)
    return re.compile("|".join(choices) or "^(?!)", re.DOTALL)


def matcher(globs: Iterable[str], *, or_below: bool = True) -> Callable[[str], object]:
    """A test of whether any glob matches an absolute path or, with `or_below`, a folder above it."""
    return _compile(tuple(globs), r"(?:/|\Z)" if or_below else r"\Z").search
