"""What `sync` remembers between calls. It only saves time and repeated mail, and holds no text from the archive."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from importer.model import CheckpointFolder, File, Omission
from importer.uploader.mapping import spelling
from importer.uploader.stores import Experiment, Store


@dataclass
class Memory:
    settings: str = ""  # The digest of all that shapes a sync, but the files.
    experiments: dict[str, str] = field(default_factory=dict)  # By name, a stamp that a wiped server cannot repeat.
    listing: str = ""  # The listing's digest, if that left nothing to wait for or try again.
    trainings: int = 0
    # By `files_key`, each run's experiment, its id, and whether it was skipped. A run logged live has no id.
    settled: dict[str, list[tuple[str, str, bool]]] = field(default_factory=dict)
    reported: list[str] = field(default_factory=list)  # The keys of the omissions that the user has been told of.

    @classmethod
    def recall(cls, path: Path, settings: str, store: Store) -> "Memory":
        try:
            memory = cls(**json.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError):
            return cls(settings)
        same_server = all(stamp(store.experiment(name)) == known for name, known in memory.experiments.items())
        return memory if same_server and memory.settings == settings else cls(settings, reported=memory.reported)

    def save(self, path: Path) -> list[str]:
        """Gives a warning if it cannot."""
        draft = path.with_suffix(".draft")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_text(json.dumps(vars(self)))
            os.replace(draft, path)
        except OSError as error:
            with suppress(OSError):
                draft.unlink()
            remedy = "set XDG_CACHE_HOME to a writable folder"
            return [f"the cache {path.parent} cannot be written ({error.strerror}), so syncs are slow; {remedy}"]
        return []


def stamp(experiment: Experiment | None) -> str:
    return f"{experiment.id} {experiment.created} {experiment.deleted}" if experiment else ""


def files_key(files: Iterable[File], folders: Iterable[CheckpointFolder]) -> str:
    entries: list[File | CheckpointFolder] = [*files, *folders]
    return spelling.digest(repr(sorted((each.path, each.size, each.modified) for each in entries)), 24)


def omission_key(omission: Omission, file: File | None) -> str:
    """One for each version of a broken file."""
    return spelling.digest(repr((omission.path, omission.reason, file and (file.size, file.modified))))
