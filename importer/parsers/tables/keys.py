"""The keys of a table's points, where a row's other cells say what its numbers are."""

from collections.abc import Mapping

import numpy as np

from importer.model import Mask
from importer.parsers import rows, vocabulary
from importer.parsers.rows import Cells
from importer.parsers.tables.table import Table

_TRAINING = ("train", "training", "fit")


def from_long_form(table: Table, cells: dict[str, Cells]) -> dict[str, Cells]:
    """`step,metric,value` holds a point a row."""
    names = table.find(vocabulary.METRIC_NAMES)
    value = next((key for key in cells if vocabulary.plain(key) in vocabulary.METRIC_VALUES), None)
    if not names or value is None:
        return cells
    return {key: each for key, each in cells.items() if key != value} | _split(cells[value], table.labels(names[0]))


def phases(table: Table) -> np.ndarray | None:
    """Each row's `train`, `val` and so on, where a column gives them."""
    for name in table.find(vocabulary.PHASES):
        labels = np.array([label.lower() for label in table.labels(name)], object)
        if any(label in _TRAINING or vocabulary.is_evaluation(label) for label in set(labels)):
            return labels
    return None


def training_rows(labels: np.ndarray) -> Mask:
    return np.isin(labels, _TRAINING)


def by_phase(cells: Mapping[str, Cells], labels: np.ndarray) -> dict[str, Cells]:
    """`train/loss` and `val/loss`, so that neither overwrites the other."""
    split: dict[str, Cells] = {}
    for key, column in cells.items():
        if vocabulary.plain(key) in vocabulary.EPOCHS:
            split[key] = column
        else:
            split |= {f"{phase}/{key}" if phase else key: part for phase, part in _split(column, labels).items()}
            rows.check_keys(len(split))
    return rows.in_logged_order(split)


def apart_from_training(cells: Mapping[str, Cells], training: Mask, prefix: str) -> dict[str, Cells]:
    """Where other rows repeat a key of the training rows, they get a key of their own."""
    apart: dict[str, Cells] = {}
    for key, column in cells.items():
        own = training[column[0]]
        if own.any() and not own.all() and vocabulary.plain(key) not in vocabulary.EPOCHS:
            apart |= {key: rows.only(column, own), prefix + key: rows.only(column, ~own)}
        else:
            apart[key] = column
    return apart


def _split(column: Cells, labels: np.ndarray) -> dict[str, Cells]:
    places: dict[str, list[int]] = {}
    for place, label in enumerate(labels[column[0]].tolist()):
        places.setdefault(label, []).append(place)
    rows.check_keys(len(places))
    return {label: (column[0][own], column[1][own]) for label, own in places.items()}
