"""Settings in YAML. Any text can pass for YAML, so this is the one format that needs its extension."""

from typing import Any

import yaml

from importer.errors import NotASourceError
from importer.model import File, Source
from importer.parsers.base import MAX_NESTING, MAX_SETTINGS_BYTES, ParseOptions
from importer.parsers.companions import settings, wandb_files
from importer.parsers.text import Text


class _Loader(yaml.CSafeLoader):
    """Reads an object of any tag as the plain data that it is written as. Nothing is imported or called."""

    def construct_tagged(self, node: yaml.Node) -> Any:
        if isinstance(node, yaml.MappingNode):
            return self.construct_mapping(node, deep=True)
        if isinstance(node, yaml.SequenceNode):
            items = self.construct_sequence(node, deep=True)
            return tuple(items) if node.tag.endswith("python/tuple") else items
        return node.value or node.tag.rpartition(":")[2]

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        super().flatten_mapping(node)
        node.value = list({id(pair[0]): pair for pair in node.value}.values())  # Else merges of merges double.


_Loader.add_constructor(None, _Loader.construct_tagged)


def read(file: File, text: Text, options: ParseOptions) -> Source | None:
    if not file.path.lower().endswith((".yaml", ".yml")):
        return None
    if file.size > MAX_SETTINGS_BYTES:
        raise NotASourceError("is YAML, and too large to be a training's settings")
    document = _load(text.whole(MAX_SETTINGS_BYTES).rstrip("\0\x1a"))
    if isinstance(document, dict) and (source := wandb_files.read(file, document) or settings.read(file, document)):
        return source
    raise NotASourceError("is YAML, but not a training's settings")


def _load(text: str) -> object:
    try:
        _check_nesting(text)
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        # PyYAML lets the errors of `int`, `date` and so on through. Its own quote the line, which may hold a secret.
        line = f" (line {mark.line + 1})" if (mark := getattr(error, "problem_mark", None)) else ""
        raise NotASourceError(f"is not valid YAML{line}") from None


def _check_nesting(text: str) -> None:
    """Building the tree recurses in C, where too deep a one ends the process."""
    depth = 0
    for event in yaml.parse(text, _Loader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_NESTING:
            raise NotASourceError(f"is YAML nested deeper than {MAX_NESTING} levels")
