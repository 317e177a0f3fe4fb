"""What a look at an archive finds, before any file is opened."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from posixpath import dirname

from importer.model import CheckpointFolder, Fate, File, Omission

_MOST_LISTED = 100  # Of one folder's files that are skipped for one reason.


@dataclass(frozen=True, slots=True)
class Scope:
    """Which parts of an archive to look at."""

    excludes: tuple[str, ...] = ()
    open_archives: bool = False
    prune: bool = True
    stores: tuple[str, ...] = ()  # The real paths of what this program writes to.


@dataclass(frozen=True, slots=True)
class Listing:
    roots: tuple[str, ...] = ()
    files: tuple[File, ...] = ()  # Those to open, by path. A tar or zip is one file here.
    folders: tuple[CheckpointFolder, ...] = ()
    omissions: tuple[Omission, ...] = ()
    digest: str = ""  # Changes when anything that a training is made from does.
    revisions: tuple[object, ...] = ()  # For each file, what changes even if a rewrite keeps its size and time.
    links: Mapping[str, str] = field(default_factory=dict)  # For a folder reached by a symlink, the link's path.
    empty_roots: tuple[str, ...] = ()


def as_named(path: str, links: Mapping[str, str]) -> str:
    """A path as the user knows it: through the symlinks that led there."""
    folder = path
    while links and folder != (parent := dirname(folder)):
        if folder in links:
            return links[folder] + path[len(folder) :]
        folder = parent
    return path


def unreadable(path: str, error: OSError) -> Omission:
    if isinstance(error, FileNotFoundError):
        return Omission(path, Fate.SKIPPED, "is gone, or is a link to something that is")
    remedy = "give this user read access" if isinstance(error, PermissionError) else "try again"
    return Omission(path, Fate.FAILED, f"cannot be read ({error.strerror or error}); {remedy}, or exclude it")


def summarise(omissions: Iterable[Omission]) -> list[Omission]:
    """Order omissions by path, with one line for a crowd of files that a folder has skipped for one reason."""
    alike: defaultdict[tuple[str, Fate, str], list[Omission]] = defaultdict(list)
    for omission in omissions:
        alike[dirname(omission.path), omission.fate, omission.reason].append(omission)
    lines: list[Omission] = []
    for (folder, fate, reason), crowd in alike.items():
        if len(crowd) > _MOST_LISTED and fate is not Fate.FAILED:
            lines.append(Omission(folder, fate, f"each of {len(crowd):,} entries here: {reason}"))
        else:
            lines += crowd
    return sorted(lines, key=lambda omission: omission.path)
