"""A run's artifacts, in the forms that the MLflow UI previews. Each exists only where it has something to show."""

import json
import math
from dataclasses import dataclass

from importer.model import Training
from importer.story import tables, wording
from importer.story.picture import PICTURE, picture

_TABLES = {
    "checkpoints.json": tables.checkpoint_rows,
    "launches.json": tables.launch_rows,
    "memory.json": tables.memory_rows,
}


@dataclass(frozen=True, slots=True)
class Artifact:
    path: str
    content: bytes
    is_table: bool = False  # The UI shows it as a table only if the tag `mlflow.loggedArtifacts` says so.


def artifacts(training: Training) -> list[Artifact]:
    texts = {"failures.log": _excerpts(training), PICTURE: picture(training)}
    return [
        *(Artifact(path, _table(rows), True) for path, rows_of in _TABLES.items() if (rows := rows_of(training))),
        *(Artifact(path, text.encode()) for path, text in texts.items() if text),
    ]


def _table(rows: list[tables.Row]) -> bytes:
    filled = {column for row in rows for column, value in row.items() if value is not None}
    columns = [column for column in dict.fromkeys(column for row in rows for column in row) if column in filled]
    data = [[_cell(row.get(column)) for column in columns] for row in rows]
    return json.dumps({"columns": [*map(wording.line, columns)], "data": data}, ensure_ascii=False).encode()


def _cell(value: str | float | None) -> str | float:
    if value is None:
        return ""
    if isinstance(value, str):
        return wording.line(value)
    if not math.isfinite(value):
        return str(value)  # A browser's JSON has no NaN.
    return value if value == int(value) else float(f"{value:.6g}")  # The metrics hold every digit.


def _excerpts(training: Training) -> str:
    """One file for all failures: MLflow lets us overwrite it, so none stays behind when launches are renumbered."""
    titled = {f"Launch {launch.number}": launch.failure for launch in training.launches if launch.failure}
    if training.failure and training.failure not in titled.values():
        titled["Training"] = training.failure
    return "\n".join(
        f"===== {title}: {wording.CAUSES[failure.cause]} =====\n"
        f"{wording.line(failure.path)}, line {failure.line}\n\n"
        f"{wording.plain(failure.excerpt or failure.message).rstrip()}\n"
        for title, failure in titled.items()
    )
