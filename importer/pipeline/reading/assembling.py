"""What the files say -> trainings, one at a time, where a fault in one never costs the others."""

import os
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace

from importer import archive, assembly
from importer.archive import Listing
from importer.assembly import Group, Grouping, Overrides
from importer.config import Config, apply
from importer.errors import SourceError
from importer.model import Omission, Training
from importer.pipeline.reading.buffers import Buffers
from importer.pipeline.reading.cache import Cache
from importer.pipeline.reading.gathering import Findings, Progress, gather
from importer.pipeline.reading.omissions import omission_for, tidied


@dataclass(frozen=True)
class Reading:
    groups: list[Group]
    omissions: list[Omission]
    lasting: bool  # False if a file failed for a reason that may pass, so that it is worth reading again unchanged.
    _config: Config
    _links: Mapping[str, str]

    def build(self, group: Group) -> Training:
        """Raises a SourceError, which leaves naming the group to the caller."""
        try:
            return apply(self._config, assembly.build(group), self._links)
        except Exception as error:
            raise SourceError(omission_for("", error).reason) from error

    def trainings(self, groups: Iterable[Group] | None = None) -> Iterator[tuple[Group, Training]]:
        """Each group that can be built. The others are added to the omissions."""
        for group in self.groups if groups is None else groups:
            try:
                yield group, self.build(group)
            except SourceError as error:
                self.omissions.append(omission_for(group.files[0].path, error))


def survey(paths: Iterable[str | os.PathLike[str]], config: Config) -> Listing:
    return archive.survey(list(paths) or config.paths, config.scope)


@contextmanager
def read(listing: Listing, config: Config, progress: Progress | None = None) -> Iterator[Reading]:
    progress = progress or (lambda stage, done, total: None)
    cache = Cache(config.parse_digest)
    with closing(Buffers(cache.scratch_folder)) as buffers:
        findings = gather(listing, config, cache, buffers, progress)
        progress("Grouping", 0, None)
        grouping = _grouped(findings, Overrides(config.join, config.split))
        omissions = archive.summarise([*listing.omissions, *findings.omissions, *grouping.omissions])
        omissions = [replace(omission, reason=tidied(omission.reason)) for omission in omissions]
        yield Reading(list(grouping.groups), omissions, findings.lasting, config, listing.links)


def _grouped(findings: Findings, overrides: Overrides) -> Grouping:
    """Grouping sees all sources at once. Should one break it, bisection finds that one, and it fails alone."""

    def attempt(count: int) -> Grouping | Exception:
        try:
            return assembly.group(findings.sources[:count], findings.folders, overrides)
        except MemoryError:
            raise
        except Exception as error:
            return error

    while isinstance(result := attempt(len(findings.sources)), Exception):
        count = bisect_left(range(len(findings.sources)), True, key=lambda n: isinstance(attempt(n), Exception))
        if not count:
            raise result
        error = attempt(count)
        culprit = findings.sources.pop(count - 1)
        findings.omissions.append(omission_for(culprit.file.path, error if isinstance(error, Exception) else result))
    return result
