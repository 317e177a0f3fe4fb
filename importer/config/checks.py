"""Small readers for the values of a TOML file. Each gives its value, or names the key and what is wrong with it."""

import re
from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from typing import Any, TypeAlias, TypeVar

from importer.errors import UsageError

Value = TypeVar("Value")
Reader: TypeAlias = Callable[[Any, str], Value]
"""Called with a value and its key."""


def mistake(key: str, problem: str) -> UsageError:
    return UsageError(f"`{key}` {problem}")


def nearest(word: str, choices: Iterable[str]) -> str:
    spellings = {choice.lower(): choice for choice in choices}
    if close := get_close_matches(word.lower(), spellings, n=1):
        return f"did you mean `{spellings[close[0]]}`?"
    return "choose from " + ", ".join(f"`{choice}`" for choice in spellings.values())


def text(value: Any, key: str) -> str:
    if not isinstance(value, str) or not value.strip():
        raise mistake(key, "must be text in quotes, and not empty")
    return value


def switch(value: Any, key: str) -> bool:
    if not isinstance(value, bool):
        raise mistake(key, "must be true or false, without quotes")
    return value


def count(value: Any, key: str) -> int:
    if type(value) is not int or not 0 < value < 2**63:
        raise mistake(key, "must be a whole number from 1, without quotes")
    return value


def pattern(value: Any, key: str) -> re.Pattern[str]:
    try:
        compiled = re.compile(text(value, key))
    except (re.error, OverflowError) as error:
        raise mistake(key, f"is not a regular expression: {error}") from None
    if not compiled.groupindex:
        raise mistake(key, r"picks nothing out; name a group, as in `(?P<loss>\S+)`")
    return compiled


def several(read: Reader[Value]) -> Reader[tuple[Value, ...]]:
    """A list, for which one value alone may stand."""

    def read_all(value: Any, key: str) -> tuple[Value, ...]:
        if not isinstance(value, list):
            return (read(value, key),)
        return tuple(read(item, f"{key}[{number}]") for number, item in enumerate(value, 1))

    return read_all


def mapping(read: Reader[Value]) -> Reader[dict[str, Value]]:
    """A table whose keys are the user's own. To TOML, `a.b = 1` is a table in a table; here it is the key `a.b`."""

    def read_all(value: Any, key: str) -> dict[str, Value]:
        found: dict[str, Value] = {}
        for name, item in _items(value, key):
            if isinstance(item, dict):
                found |= {f"{name}.{inner}": each for inner, each in read_all(item, f"{key}.{name}").items()}
            else:
                found[name] = read(item, f"{key}.{name}")
        return found

    return read_all


def table(readers: Mapping[str, Reader[Any]], required: Iterable[str] = ()) -> Reader[dict[str, Any]]:
    """A table whose keys are ours."""

    def read_all(value: Any, key: str) -> dict[str, Any]:
        prefix = f"{key}." if key else ""
        for name, _ in _items(value, key):
            if name not in readers:
                raise mistake(prefix + name, f"is not a setting; {nearest(name, readers)}")
        for name in required:
            if name not in value:
                raise mistake(key, f"needs a `{name}`")
        return {name: readers[name](item, prefix + name) for name, item in value.items()}

    return read_all


def _items(value: Any, key: str) -> Iterable[tuple[str, Any]]:
    if not isinstance(value, dict):
        raise mistake(key, "must be a table of `key = value` lines")
    return value.items()
