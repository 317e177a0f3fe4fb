"""Trainings that MLflow's own callback already logged while they ran."""

import re
from collections import defaultdict
from functools import cached_property

import numpy as np

from importer.model import Series
from importer.uploader.mapping import content, tags
from importer.uploader.mapping.mapped_training import MappedTraining
from importer.uploader.stores import Store, StoredRun


class LiveRuns:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._curves: dict[tuple[str, str], Series | None] = {}

    def covering(self, mapped: MappedTraining, live: bool) -> list[StoredRun]:
        """The runs that together hold the training's whole loss curve, or none. A shared folder name is no proof."""
        training, series = mapped.training, mapped.content.series
        folders = {_folder_name(path) for path in (training.output_dir, training.path) if path}
        candidates = [run for folder in sorted(folders) for run in self._by_folder.get(folder, ())]
        if not candidates or (key := content.curve_key(series)) is None:
            return []
        ours = series[key]
        covered, witnesses = np.zeros(len(ours), bool), []
        for run, theirs in self._read(candidates, key):
            positions = np.minimum(ours.steps.searchsorted(theirs.steps), len(ours) - 1)
            same_step = ours.steps[positions] == theirs.steps
            equal = same_step & mapped.content.rounding.agree(key, ours.values[positions], theirs.values)
            if not covered[positions[equal]].all():
                covered[positions[equal]] = True
                witnesses.append(run)
                if live and run.status == "RUNNING" and equal[-1]:  # It logs asynchronously, so it lags the files.
                    covered[positions[-1] :] = True
        return witnesses if covered.all() else []

    def _read(self, runs: list[StoredRun], key: str) -> list[tuple[StoredRun, Series]]:
        unread = [run for run in runs if (run.id, key) not in self._curves]
        for run in unread:  # One at a time, since only one key of each is worth keeping.
            self._curves[run.id, key] = self._store.histories([run])[0].get(key)
        return [(run, curve) for run in runs if (curve := self._curves[run.id, key])]

    @cached_property
    def _by_folder(self) -> dict[str, list[StoredRun]]:
        found = defaultdict(list)
        for run, output_dir in self._store.foreign_runs("output_dir", without_tag=tags.ID):
            found[_folder_name(output_dir)].append(run)
        return found


def _folder_name(path: str) -> str:
    """The path was relative, or on another machine, so only its last part compares."""
    return re.split(r"[/\\]", path.rstrip("/\\"))[-1]
