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


def table(rows: Sequence[Mapping[str, str]]) -> str:
    """A table without the columns that are empty in every row."""
    columns = [column for column in rows[0] if any(row.get(column) for row in rows)]
    cells = [columns, ["---"] * len(columns), *([row.get(column, "") for column in columns] for row in rows)]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in cells)
