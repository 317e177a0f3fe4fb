"""The one meaning of a glob, as in `.gitignore`.

`*` and `?` stay within one part of a path, and `**` spans any number of parts. A glob that starts with `/` or a
scheme matches from the top; any other matches at any depth. `{word}` is a `*` whose match is kept under that name.
"""

import re
from collections.abc import Callable, Iterable
from functools import cache

_TOKEN = re.compile(r"\*\*/|\*+|\?|\[!?\w[\w-]*\]|\{[A-Za-z_]\w*\}|.", re.DOTALL | re.ASCII)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def _translate_token(token: str) -> str:
    if token.startswith("[") and len(token) > 1:
        return token.replace("[!", "[^/")
    if token.startswith("{") and len(token) > 1:
        return f"(?P<{token[1:-1]}>[^/]+?)"
    return _WILDCARDS.get(token[:3] if token == "**/" else token[:2]) or re.escape(token)


def _translate(glob: str) -> str:
    start = "^" if glob.startswith("/") or "://" in glob else "/"
    folder = glob.removeprefix("./").removesuffix("/**").rstrip("/")  # `old/` and `old/**` both mean `old`.
    return start + "".join(map(_translate_token, _TOKEN.findall(folder)))


@cache
def _compile(globs: tuple[str, ...], end: str) -> re.Pattern[str]:
    choices = (_translate(glob) + end for glob in globs)
    return re.compile("|".join(choices) or "^(?!)", re.DOTALL)


def matcher(globs: Iterable[str], *, or_below: bool = True) -> Callable[[str], re.Match[str] | None]:
    """A test of whether any glob matches an absolute path or, with `or_below`, a folder above it."""
    return _compile(tuple(globs), r"(?:/|\Z)" if or_below else r"\Z").search


def captures(glob: str) -> tuple[str, ...]:
    """The names of a glob's `{word}`s."""
    return tuple(_compile((glob,), "").groupindex)
