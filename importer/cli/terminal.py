"""The two streams. All text is redacted here, and none of it is read as markup or passed on as an escape code."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, TextIO, TypeAlias

from rich.color import ColorSystem
from rich.style import Style

from importer.cli.program import OutputError, PipeClosedError
from importer.story import wording

Piece: TypeAlias = str | tuple[str, str]  # Text, or text and its style.
Line: TypeAlias = Sequence[Piece]

_UNLIMITED = 10_000  # Off a terminal, a row stays on one line for grep.


class Stream:
    def __init__(self, name: Literal["stdout", "stderr"]) -> None:
        self._name = name

    @property
    def file(self) -> TextIO:
        return sys.stdout if self._name == "stdout" else sys.stderr

    @property
    def is_terminal(self) -> bool:
        return self.file.isatty()

    @property
    def is_styled(self) -> bool:
        return self.is_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"

    def line(self, *pieces: Piece) -> None:
        self.lines([pieces])

    def lines(self, lines: Iterable[Line]) -> None:
        colours = ColorSystem.STANDARD if self.is_styled else None
        painted = [
            "".join(Style.parse(style).render(text, color_system=colours) for text, style in map(_safe, line))
            for line in lines
        ]
        if painted:
            self.raw("\n".join(painted))

    def table(self, rows: Sequence[Mapping[str, Piece]], numbers: Sequence[str] = ()) -> None:
        """Rows under their keys, without the columns that are empty. Those named in `numbers` align to the right."""
        from rich.console import Console
        from rich.table import Table
        from rich.text import Text

        table = Table(box=None, pad_edge=False, header_style="bold")
        columns = [column for column in rows[0] if any(row[column] for row in rows)]
        for column in columns:
            table.add_column(column, justify="right" if column in numbers else "left", overflow="fold")
        for row in rows:
            table.add_row(*(Text(*_safe(row[column])) for column in columns))
        console = Console(
            file=self.file,
            width=None if self.is_terminal else _UNLIMITED,
            color_system="standard" if self.is_styled else None,
        )
        with console.capture() as capture:
            console.print(table)
        self.raw("\n".join(line.rstrip() for line in capture.get().splitlines()))

    def raw(self, text: str) -> None:
        """Text that is safe already."""
        encoding = self.file.encoding
        try:
            print(text.encode(encoding, "backslashreplace").decode(encoding), file=self.file, flush=True)
        except BrokenPipeError:
            raise PipeClosedError("The pipe closed before all was printed. The work itself is done.") from None
        except OSError as error:
            raise OutputError(f"Cannot print the result: {error.strerror}. The work itself is done.") from None


def _safe(piece: Piece) -> tuple[str, str]:
    text, style = (piece, "none") if isinstance(piece, str) else piece
    return wording.line(text), style


out, err = Stream("stdout"), Stream("stderr")
