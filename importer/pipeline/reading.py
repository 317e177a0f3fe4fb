"""Paths -> trainings."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from importer import archive, assembly
from importer.archive import Listing
from importer.config import Config
from importer.errors import NotASourceError, SourceError
from importer.model import Fate, Omission, Training
from importer.parsers import parse


def survey(paths: Iterable[str | os.PathLike[str]], config: Config) -> Listing:
    return archive.survey(list(paths) or config.paths, config.scope)


@dataclass
class Reading:
    groups: list[assembly.Group]
    omissions: list[Omission]

    def build(self, group: assembly.Group) -> Training:
        return assembly.build(group)


@contextmanager
def read(
    listing: Listing, config: Config, progress: Callable[[str, int, int | None], None] | None = None
) -> Iterator[Reading]:
    sources, omissions = [], list(listing.omissions)
    for file in listing.files:
        try:
            with archive.open_file(file) as stream:
                sources.append(parse(file, stream, config.parse_options).source)
        except NotASourceError as error:
            omissions.append(Omission(file.path, Fate.SKIPPED, str(error)))
        except (SourceError, OSError) as error:
            omissions.append(Omission(file.path, Fate.FAILED, str(error)))
    grouping = assembly.group(sources, listing.folders)
    yield Reading(grouping.groups, omissions + grouping.omissions)
