"""The two streams. All text is redacted here, and none of it is read as markup or passed on as an escape code."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, TextIO, TypeAlias

from rich.cells import cell_len
from rich.color import ColorSystem
from rich.style import Style

from importer.cli.program import OutputError, PipeClosedError
from importer.story import wording

Styled: TypeAlias = tuple[str, str]  # Text and its style.
Piece: TypeAlias = str | Styled
Line: TypeAlias = Sequence[Piece]

_NARROWEST_NAME = 20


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

    @property
    def width(self) -> int:
        """Off a terminal, nothing is wrapped or cut, for grep's sake."""
        if not self.is_terminal:
            return 10_000
        from rich.console import Console

        return Console(file=self.file).width

    def line(self, *pieces: Piece) -> None:
        self.lines([pieces])

    def lines(self, lines: Iterable[Line]) -> None:
        """Each on one line, so that a command or link in it can be copied."""
        self._paint([*map(_safe, line)] for line in lines)

    def wrapped(self, lines: Iterable[Line], indent: int = 2) -> None:
        """Each broken between its words where it is too long, and continued at `indent`."""
        width = self.width
        self._paint(part for line in lines for part in _wrap([*map(_safe, line)], width, indent))

    def table(self, rows: Sequence[Mapping[str, Piece]], numbers: Sequence[str] = ()) -> None:
        """Rows under their keys, without the columns that are empty. Those named in `numbers` align to the right.

        Where the terminal is too narrow, the first column gives way.
        """
        from rich.console import Console
        from rich.table import Table
        from rich.text import Text

        columns = {title: [_safe(row[title]) for row in rows] for title in rows[0] if any(row[title] for row in rows)}
        first, *others = columns
        needed = sum(2 + max(map(cell_len, [title, *(text for text, _ in columns[title])])) for title in others)
        room = max(_NARROWEST_NAME, self.width - needed)
        columns[first] = [(_shortened(text, room), style) for text, style in columns[first]]

        table = Table(box=None, pad_edge=False, header_style="bold")
        for title in columns:
            justify: Literal["left", "right"] = "right" if title in numbers else "left"
            table.add_column(title, justify=justify, overflow="fold", no_wrap=title == first or title in numbers)
        for cells in zip(*columns.values(), strict=True):
            table.add_row(*(Text(*cell) for cell in cells))
        console = Console(file=self.file, width=self.width, color_system="standard" if self.is_styled else None)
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

    def _paint(self, lines: Iterable[Sequence[Styled]]) -> None:
        colours = ColorSystem.STANDARD if self.is_styled else None
        painted = [
            "".join(Style.parse(style).render(text, color_system=colours) for text, style in line) for line in lines
        ]
        if painted:
            self.raw("\n".join(painted))


def _safe(piece: Piece) -> Styled:
    text, style = (piece, "none") if isinstance(piece, str) else piece
    return wording.line(text), style


def _wrap(line: Sequence[Styled], width: int, indent: int) -> Iterator[Sequence[Styled]]:
    """A word that is too long stays whole, since it may be a path."""
    if sum(cell_len(text) for text, _ in line) <= width:
        yield line
        return
    part: list[Styled] = []
    column = 0
    for text, style in line:
        for word in re.findall(r" *[^ ]+| +", text):
            if column > indent + 2 and column + cell_len(word) > width and word.strip():
                yield part
                part, column, word = [], 0, " " * indent + word.lstrip()
            part.append((word, style))
            column += cell_len(word)
    yield part


def _shortened(name: str, width: int) -> str:
    """Without its middle: the names of a sweep differ at the end."""
    return name if len(name) <= width else f"{name[: (width - 1) // 2]}…{name[-(width // 2) :]}"


out, err = Stream("stdout"), Stream("stderr")
