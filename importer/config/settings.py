"""Every setting, with its default."""

import hashlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from typing import Self
from urllib.parse import unquote

from importer.archive import Scope
from importer.parsers import Dialect, ParseOptions

_LOCAL_URI = re.compile(r"sqlite[\w+]*:///(?P<database>[^?]*)|file:(?://(?:localhost)?)?(?P<folder>.*)")


@dataclass(frozen=True, slots=True)
class Rule:
    """Templates for the trainings whose path a glob matches, or for all."""

    match: str | None = None
    name: str | None = None
    owner: str | None = None
    experiment: str | None = None
    tags: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Keys:
    """What becomes of metric or param keys. Each is spelled here as the files give it, before any rename."""

    drop: tuple[str, ...] = ()
    rename: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Config:
    paths: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    open_archives: bool = False
    prune: bool = True
    stores: tuple[str, ...] = ()
    workers: int | None = None  # None is one for each core.

    timezone: tzinfo | None = None
    dialects: tuple[Dialect, ...] = ()
    param_patterns: tuple[re.Pattern[str], ...] = ()
    join: tuple[tuple[str, ...], ...] = ()
    split: tuple[str, ...] = ()

    experiment: str | None = None
    rules: tuple[Rule, ...] = ()
    metrics: Keys = Keys()
    params: Keys = Keys()
    thin: Mapping[str, int] = field(default_factory=dict)  # Steps for each point kept, by a glob of keys.

    @property
    def scope(self) -> Scope:
        return Scope(self.exclude, self.open_archives, self.prune, self.stores)

    @property
    def parse_options(self) -> ParseOptions:
        return ParseOptions(self.timezone, self.dialects, self.param_patterns)

    @property
    def parse_digest(self) -> str:
        """Of the settings that shape what a single file says."""
        dialects = [(dialect.name, dialect.pattern.pattern) for dialect in self.dialects]
        return _digest(self.timezone, dialects, [pattern.pattern for pattern in self.param_patterns])

    @property
    def digest(self) -> str:
        """Of the settings that shape a training, given its files."""
        return _digest(self.parse_digest, self.join, self.split, self.rules, self.metrics, self.params, self.thin)

    def without_stores(self, *places: str | os.PathLike[str] | None) -> Self:
        """Keep tracking stores, artifact roots and other output of ours out of the walk, where they are local."""
        paths = (_local_path(os.fspath(place)) for place in places if place)
        return replace(self, stores=(*self.stores, *(os.path.realpath(path) for path in paths if path)))


def _local_path(place: str) -> str | None:
    if found := _LOCAL_URI.match(place):
        return found["database"] or unquote(found["folder"] or "")
    return None if "://" in place else place


def _digest(*settings: object) -> str:
    return hashlib.sha256(ascii(settings).encode()).hexdigest()
