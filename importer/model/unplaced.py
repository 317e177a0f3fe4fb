"""Rows that a Trainer printed without their steps, and the evidence that places them."""

from dataclasses import dataclass

from importer.model.series import Metrics


@dataclass(frozen=True, slots=True, eq=False)
class Unplaced:
    rows: Metrics  # Each series' steps are row numbers, from 0.
