"""Every setting, with its default."""

import hashlib
import os
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from importer.archive import Scope
from importer.parsers import ParseOptions


@dataclass(frozen=True)
class Config:
    paths: tuple[str, ...] = ()
    excludes: tuple[str, ...] = ()
    open_archives: bool = False
    prune: bool = True
    timezone: tzinfo | None = None
    experiment: str | None = None

    @property
    def scope(self) -> Scope:
        return Scope(self.excludes, self.open_archives, self.prune)

    @property
    def parse_options(self) -> ParseOptions:
        return ParseOptions(self.timezone)

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()


def load_config(path: str | os.PathLike[str] | None = None, **flags: Any) -> Config:
    given = {name: value for name, value in flags.items() if value}
    if isinstance(given.get("timezone"), str):
        given["timezone"] = ZoneInfo(given["timezone"])
    return Config(**given)
