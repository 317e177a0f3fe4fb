"""How one call of a verb treats the runs that it meets."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from importer.uploader.mapping import spelling


class Verb(StrEnum):
    IMPORT = "import"
    SYNC = "sync"
    VERIFY = "verify"


@dataclass(frozen=True)
class Policy:
    verb: Verb
    import_id: str
    reading: str  # The digest of the version and config.
    roots: tuple[str, ...]  # The paths in hand, but for empty ones.
    now: int
    stale_after: int  # Milliseconds.
    refresh: bool = False
    attach_logs: bool = False

    @property
    def thorough(self) -> bool:
        """Whether to read every run's points, and trust no completion mark."""
        return self.refresh or self.verb is Verb.VERIFY

    def is_quiet(self, modified: int) -> bool:
        return max(0, self.now - modified) >= self.stale_after

    def covers(self, place: str) -> bool:
        """Whether a recorded place lies within the paths in hand."""
        while place and place not in self._recorded_roots:
            place = place.rpartition("/")[0]
        return place in self._recorded_roots

    @cached_property
    def _recorded_roots(self) -> frozenset[str]:
        return frozenset(spelling.place(root).rstrip("/") for root in self.roots)
