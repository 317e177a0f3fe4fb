"""YAML text -> plain data, whatever its tags and however it is nested."""

from typing import Any

import yaml

from importer.errors import NotASourceError
from importer.parsers.base import MAX_NESTING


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


def load(text: str) -> object:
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
