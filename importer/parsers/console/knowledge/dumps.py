"""The ways in which programs print their settings. Each takes the rest of a line and the lines after it."""

import ast
import json
import re
import warnings
from collections.abc import Iterator, Mapping
from itertools import islice, takewhile

from importer.parsers.console.knowledge.prefixes import without_prefix

_MAX_LINES = 3000

_FIELD = re.compile(r"(\w+)=(.*),")
_INLINE_FIELD = re.compile(r"(?:^\(|, )(\w+)=")
_ENUM = re.compile(r"<?(?:\w*Strategy|SchedulerType|OptimizerNames)\.(\w+)(?:: '\w+'>)?")
_DOTTED = re.compile(r"(?<!\S)(\w+) \.{3,}(?: (.*))?$")
_LISTED = re.compile(r"(?:^| - |\] |>> ) *([a-z_][\w.]*) ?[:=] +(\S.*)")
_RESULT = re.compile(r"  (\w[\w./@-]*) += +(\S+)$")
_ASSIGNED = re.compile(r"(\w+) ?= ?([^#]+)(?:#.*)?")


def trainer(rest: str, following: Iterator[str]) -> dict[str, str]:
    """TrainingArguments, a field to a line or, from old versions, all in one."""
    if rest.strip() != "(":
        pieces = _INLINE_FIELD.split(rest.rstrip()[:-1]) if rest.rstrip().endswith(")") else [""]
        fields = dict(zip(pieces[1::2], pieces[2::2], strict=True))
    else:
        lines = _until(r"\)(?:$|\d|\[)", map(without_prefix, following))
        fields = {found[1]: found[2] for line in lines if (found := _FIELD.fullmatch(line))}
    return {key: _ENUM.sub(lambda enum: enum[1].lower(), value) for key, value in fields.items() if key[0] != "_"}


def model_config(rest: str, following: Iterator[str]) -> dict[str, str]:
    lines = _until(r"\}$", map(without_prefix, following))
    try:
        return {key: str(value) for key, value in json.loads("".join([rest, *lines, "}"])).items()}
    except (ValueError, RecursionError):
        return {}


def megatron(_: str, following: Iterator[str]) -> dict[str, str]:
    lines = _until(r".*- end of ", following)
    return {found[1]: found[2] or "" for line in lines if (found := _DOTTED.search(line))}


def memory(rest: str, _: Iterator[str]) -> dict[str, str]:
    return dict(re.findall(r"\| ([a-z ]+): (\d+(?:\.\d+)?)", rest))


def results(_: str, following: Iterator[str]) -> dict[str, str]:
    """The table of `log_metrics`, which is all that an evaluation after training prints."""
    rows = takewhile(bool, (_RESULT.search(line) for line in islice(following, _MAX_LINES)))
    return {found[1]: found[2] for found in rows if found}


def call(rest: str, _: Iterator[str]) -> dict[str, str]:
    """argparse's `Namespace(a=1, b='x')`."""
    node = _parsed("f" + rest[: rest.rfind(")") + 1])
    return {field.arg: _text(field.value) for field in node.keywords if field.arg} if isinstance(node, ast.Call) else {}


def literal(rest: str, _: Iterator[str]) -> dict[str, str]:
    """A nested dict, with its keys joined by dots."""
    return dict(_flattened(_parsed(rest), ""))


def listing(_: str, following: Iterator[str]) -> dict[str, str]:
    """`key: value` lines under a heading, each perhaps behind a logger's prefix."""
    params = {}
    for line in islice(following, _MAX_LINES):
        if found := _LISTED.search(without_prefix(line)) or _LISTED.search(line):
            params[found[1]] = found[2]
        elif params or not line.endswith(("===", "---")):
            break
    return params


def assignments(_: str, following: Iterator[str]) -> dict[str, str]:
    """A Python config file, as nanoGPT echoes it."""
    params = {}
    for line in map(without_prefix, islice(following, _MAX_LINES)):
        if found := _ASSIGNED.fullmatch(line):
            params[found[1]] = _text(node) if (node := _parsed(found[2].strip())) else found[2].strip()
        elif not line.lstrip().startswith(("#", "import ", "from ")) and line:
            break
    return params


def override(rest: str, _: Iterator[str]) -> Mapping[str, str]:
    key, _equals, value = rest.split("Overriding")[0].partition(" = ")
    return {key: value}


def _until(closing: str, lines: Iterator[str]) -> list[str]:
    """The lines before the closing one, and none if that is missing: half a dump would pass for the whole."""
    taken: list[str] = []
    for line in islice(lines, _MAX_LINES):
        if re.match(closing, line):
            return taken
        taken.append(line)
    return []


def _parsed(source: str) -> ast.expr | None:
    # An enum's repr is the one common thing in a dump that is not Python.
    source = re.sub(r"<[\w.]+: ([^<>]{1,80})>", r"\1", source)
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _flattened(node: ast.expr | None, prefix: str) -> Iterator[tuple[str, str]]:
    if isinstance(node, ast.Dict):
        for key, value in zip(node.keys, node.values, strict=True):
            if key and (name := _text(key)) != "_name":
                yield from _flattened(value, f"{prefix}{name}.")
    elif node and prefix:
        yield prefix[:-1], _text(node)


def _text(node: ast.expr) -> str:
    try:
        return str(node.value) if isinstance(node, ast.Constant) else ast.unparse(node)
    except (ValueError, RecursionError):
        return ""
