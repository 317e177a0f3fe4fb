"""The paths that a user names -> one listing."""

import os
import stat
from collections.abc import Iterable
from dataclasses import replace
from posixpath import basename, join

from importer.archive import names, remote
from importer.archive.listing import Listing, Scope, unreadable
from importer.archive.names import Kind
from importer.archive.rules import Rules
from importer.archive.trees import Disk, Status, Tree, disk_status
from importer.archive.walk import Walk
from importer.errors import UsageError
from importer.model import Fate, Omission


def survey(paths: Iterable[str | os.PathLike[str]], scope: Scope) -> Listing:
    """List what could be a source under some paths, without opening a file."""
    rules = Rules(scope)
    walk = Walk(rules)
    disk = Disk()
    roots: dict[str, Tree | Status | Omission] = {}
    for path in [os.fspath(each) for each in paths]:
        root, found = remote.look_up(path) if remote.is_url(path) else _look_up(path, disk)
        if not remote.is_url(path) and root != (named := os.path.abspath(os.path.expanduser(path))):
            rules.links[root] = named
        roots[root] = rules.check_excluded(root) or found
    if not roots:
        raise UsageError("no path to read; name one, or set `paths` in the config")

    folders: dict[Tree, list[str]] = {}
    for root, found in roots.items():
        if isinstance(found, Omission):
            walk.omissions.append(found)
        elif not isinstance(found, Status):
            folders.setdefault(found, []).append(root)
        elif names.kind_of(basename(root)) is Kind.DATA:
            walk.omissions.append(Omission(root, Fate.SKIPPED, "is weights or data, which are never opened"))
        else:
            walk.add_file(found)
    for tree, starts in folders.items():
        walk.add_folders(tree, starts)
    return _with_empty_roots(walk.listing(roots))


def _look_up(path: str, disk: Disk) -> tuple[str, Tree | Status | Omission]:
    """A root's real path, so that a training has one place however it is reached, and what is there."""
    named = os.path.abspath(os.path.expanduser(path))
    try:
        about = os.stat(named)
    except (FileNotFoundError, NotADirectoryError):
        raise UsageError(f"{path} does not exist; check its spelling, and that its disk is mounted") from None
    except OSError as error:
        return named, unreadable(named, error)
    if stat.S_ISDIR(about.st_mode):
        return os.path.realpath(named), disk
    if not stat.S_ISREG(about.st_mode):
        raise UsageError(f"{path} is neither a file nor a folder; save its content to a file, and name that")
    folder, name = os.path.split(named)
    root = join(os.path.realpath(folder), name)  # A linked file keeps its own name, as it does in a walk.
    return root, disk_status(root, about)


def _with_empty_roots(listing: Listing) -> Listing:
    """Say so of each root that nothing else is said of."""
    paths = [each.path for found in (listing.files, listing.omissions) for each in found]
    unheard = set(listing.roots)
    for path in [*paths, *listing.links.values()]:
        while unheard and path:
            unheard.discard(path)
            path = path.rpartition("/")[0]
    reason = "holds no files; check the path, and that its disk is mounted"
    empty = [Omission(root, Fate.SKIPPED, reason) for root in sorted(unheard)]
    return replace(listing, omissions=(*listing.omissions, *empty), empty_roots=tuple(sorted(unheard)))
