"""An account is one trace together with the file that it came from."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from importer.assembly import fingerprints, paths
from importer.assembly.console import place
from importer.assembly.outlines import Outline, outline_of
from importer.model import Fingerprint, Metrics, Source, Trace

_STATE_NAME = "trainer_state.json"


@dataclass(eq=False)
class Account:
    source: Source
    index: int
    trace: Trace
    digest: str = ""
    reason: str = ""  # Why it is in its training. Empty for the one that the others were matched with.

    @property
    def path(self) -> str:
        return self.source.file.path

    @property
    def modified(self) -> int:
        return self.source.file.modified

    @property
    def rows(self) -> Metrics:
        """Its values as written, whether or not they have steps."""
        return _rows(self.trace)

    @cached_property
    def outline(self) -> Outline:
        return outline_of(place(self.trace, None, self.trace.setup) if self.trace.unplaced else self.trace)

    @cached_property
    def in_checkpoint(self) -> bool:
        return self.trace.cumulative and paths.checkpoint_step(paths.parent(self.path)) is not None

    @cached_property
    def folder(self) -> str | None:
        """The training's output folder, where the file's own place tells it."""
        if self.in_checkpoint:
            return paths.parent(paths.parent(self.path))
        if self.trace.cumulative and paths.name(self.path).lower().startswith(_STATE_NAME):
            return paths.parent(self.path)
        return self.source.folder

    @cached_property
    def home(self) -> str:
        return self.folder or paths.parent(self.path)

    @cached_property
    def output_dir(self) -> str | None:
        """The output folder that it names, as written."""
        saved = next((save.path for save in self.trace.saves if save.path), None)
        if self.trace.setup.output_dir or not saved or paths.checkpoint_step(saved) is None:
            return self.trace.setup.output_dir or saved
        return saved.rstrip("/\\").replace("\\", "/").rpartition("/")[0] or None

    @property
    def followed(self) -> bool:
        """Whether a later launch in its file has completed a step."""
        return any(trace.last_step is not None for trace in self.source.traces[self.index + 1 :])

    @property
    def fingerprint(self) -> Fingerprint:
        return Fingerprint(self.digest, self.folder if self.trace.cumulative and self.folder else self.path)


def accounts_of(source: Source) -> list[Account]:
    accounts = []
    seen: Counter[str] = Counter()
    for index, trace in enumerate(source.traces):
        point = fingerprints.first_point(_rows(trace))
        accounts.append(Account(source, index, trace, fingerprints.digest(point, seen[point])))
        seen[point] += 1
    return accounts


def _rows(trace: Trace) -> Metrics:
    return trace.unplaced.rows if trace.unplaced and trace.unplaced.rows else trace.series
