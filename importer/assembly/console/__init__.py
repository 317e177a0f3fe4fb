"""What a console log can only say together with other files."""

from collections.abc import Sequence

from importer.model import Setup, Source, Trace


def join_streams(sources: Sequence[Source]) -> tuple[list[Source], dict[str, list[Source]]]:
    return list(sources), {}


def place(trace: Trace, history: Trace | None, setup: Setup) -> Trace:
    return trace
