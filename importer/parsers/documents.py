"""Files that are one JSON value: decoded once, then offered to each reader."""

import re
from collections.abc import Callable
from typing import Any

import jiter

from importer.errors import NotASourceError, SourceError
from importer.model import File, Source
from importer.parsers import baseline, golden_values, repeats, trainer_state, vocabulary
from importer.parsers.base import MAX_DOCUMENT_BYTES, MAX_NESTING, ParseOptions
from importer.parsers.companions import settings, wandb_files
from importer.parsers.tables import json_lines
from importer.parsers.text import Text

_READERS: tuple[Callable[[File, dict[str, Any]], Source | None], ...] = (
    trainer_state.read,
    golden_values.read,
    wandb_files.read,
    baseline.read,
)
_OPENING = re.compile(r'\s*(?:\[\s*)?\{\s*"')
_KEYS_OF_SOURCES = re.compile(r'"(?:log_history|best_model_checkpoint|step_interval|lm loss|memo info)"\s*:')
_KEYS_OF_COMPANIONS = ("architectures", "peft_type", "per_device_train_batch_size", "_step", "_runtime")
_PADDING = "\0\x1a \t\r\n"
_UNRELATED = "is JSON, but holds no training"


def read(file: File, text: Text, options: ParseOptions) -> Source | None:
    named_json = file.path.lower().endswith(".json")
    looks_like_json = text.head.lstrip().startswith(("{", "[")) or _KEYS_OF_SOURCES.search(text.head)
    if not _OPENING.match(text.head) and not (named_json and looks_like_json):
        return None
    content = text.head
    if text.has_more and _is_json_to_its_end(content):
        if not _could_be_a_source(content):
            raise NotASourceError(_UNRELATED)
        content, named_json = text.whole(MAX_DOCUMENT_BYTES), True  # Having been read, it can go to no other parser.
    try:
        document = repeats.decode(content.rstrip(_PADDING).encode())
    except ValueError as error:
        if named_json or ("trailing characters" not in str(error) and _KEYS_OF_SOURCES.search(content)):
            raise _broken(file, text.head, str(error)) from None
        return None  # A console log may begin with its settings.
    if isinstance(document, list):
        return json_lines.read_list(file, document, options)
    if isinstance(document, dict):
        for read_document in _READERS:
            if source := read_document(file, document):
                return source
        if source := json_lines.read_history(file, document, options) or settings.read(file, document):
            return source
    raise NotASourceError(_UNRELATED)


def _is_json_to_its_end(head: str) -> bool:
    try:
        jiter.from_json(head.encode())
    except ValueError as error:
        return str(error).startswith("EOF")
    return True


def _could_be_a_source(head: str) -> bool:
    """Annotations and data sets run to gigabytes, so their heads must rule them out."""
    try:
        start = jiter.from_json(head[: head.rfind(",")].encode(), partial_mode=True)
    except ValueError:
        start = None
    if isinstance(start, list):
        json_lines.check([row for row in start if isinstance(row, dict)])
        return True
    keys = start if isinstance(start, dict) else {}
    lists = (key for key, value in keys.items() if isinstance(value, list) and value and not isinstance(value[0], dict))
    return (
        _KEYS_OF_SOURCES.search(head) is not None
        or any(key in keys for key in _KEYS_OF_COMPANIONS)
        or bool(json_lines.history_in(keys))
        or any(vocabulary.is_metric(key) or vocabulary.plain(key) in vocabulary.COUNTERS for key in lists)
    )


def _broken(file: File, head: str, problem: str) -> Exception:
    """Broken JSON is a failure only where it is plainly a training's."""
    if problem.startswith("recursion limit"):
        problem = f"it is nested deeper than {MAX_NESTING} levels"
    elif problem.startswith("EOF"):
        problem = "it ends too early"
    if _KEYS_OF_SOURCES.search(head) or file.path.endswith("trainer_state.json"):
        return SourceError(f"is broken JSON ({problem}); restore or exclude it")
    return NotASourceError(f"is not valid JSON ({problem})")
