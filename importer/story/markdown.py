"""The little Markdown that a description needs. Text from files goes in only through `code`."""

import re
from collections.abc import Mapping, Sequence

from importer.story.wording import line


def code(text: str, limit: int = 240) -> str:
    """A code span, in which no link, tag, image or emphasis has any effect."""
    content = re.sub("`{4,}", "```", line(text, limit).strip())  # The fences must stay short too.
    fence = "`" * (1 + max(map(len, re.findall("`+", content)), default=0))
    padding = " " if "`" in content or content.endswith("\\") or not content else ""
    return f"{fence}{padding}{content}{padding}{fence}"


def lines(sentences: Sequence[str]) -> str:
    """One paragraph, a sentence a line."""
    return "  \n".join(sentences)


def table(rows: Sequence[Mapping[str, str]]) -> str:
    """A table without the columns that are empty in every row.

    MLflow centres a header over columns that it aligns left, so the titles are a bold row under an empty header.
    """
    columns = [column for column in rows[0] if any(row[column] for row in rows)]
    body = [[f"**{column}**" for column in columns], *([row[column] for column in columns] for row in rows)]
    grid = [[""] * len(columns), ["---"] * len(columns), *(map(_cell, row) for row in body)]
    return "\n".join(f"| {' | '.join(row)} |" for row in grid)


def _cell(content: str) -> str:
    """MLflow puts no space between columns, so each cell brings its own."""
    return content and content.replace("|", "\\|") + "&emsp;"
