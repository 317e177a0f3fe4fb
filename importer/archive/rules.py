"""Which folders are entered and which files are opened, wherever they lie."""

from posixpath import basename

from importer.archive import globs, names
from importer.archive.listing import Scope, as_named
from importer.archive.names import Kind
from importer.model import Fate, Omission


class Rules:
    """Each check gives the omission that keeps a path out, or None to let it in."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.links: dict[str, str] = {}  # A glob may spell a path through its symlinks.
        self._matches_exclude = globs.matcher(scope.excludes, or_below=False)

    def check_excluded(self, path: str) -> Omission | None:
        if path in self.scope.stores:
            return _own_store(path)
        if self.scope.excludes and (self._matches_exclude(path) or self._matches_exclude(as_named(path, self.links))):
            return Omission(path, Fate.PRUNED, "is excluded")
        return None

    def check_folder(self, path: str) -> Omission | None:
        if names.is_store(path):
            return _own_store(path)
        return self.check_clutter(path, names.clutter(basename(path))) or self.check_excluded(path)

    def check_clutter(self, path: str, what: str | None) -> Omission | None:
        if what and self.scope.prune:
            return Omission(path, Fate.PRUNED, f"is {what}; name it as a path to read it")
        return None

    def check_file(self, path: str, kind: Kind) -> Omission | None:
        if kind is Kind.CONTAINER and not self.scope.open_archives:
            closed = Omission(path, Fate.SKIPPED, "is a tar or zip; name it, or pass --open-archives, to read it")
            return self.check_excluded(path) or closed
        return self.check_excluded(path)


def _own_store(path: str) -> Omission:
    return Omission(path, Fate.PRUNED, "is MLflow's own store")
