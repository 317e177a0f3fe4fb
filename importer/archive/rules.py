"""Which folders are entered and which files are opened, wherever they lie."""

from posixpath import basename

from importer.archive import globs, names
from importer.archive.listing import Scope
from importer.archive.names import Kind
from importer.model import Fate, Omission


class Rules:
    """Each check gives the omission that keeps a path out, or None to let it in."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self._matches_exclude = globs.matcher(scope.excludes, or_below=False)

    def check_excluded(self, path: str) -> Omission | None:
        if self.scope.excludes and self._matches_exclude(path):
            return Omission(path, Fate.PRUNED, "is excluded")
        return None

    def check_folder(self, path: str) -> Omission | None:
        if names.is_store(path):
            return Omission(path, Fate.PRUNED, "is MLflow's own store")
        return self.check_clutter(path, names.CLUTTER.get(basename(path))) or self.check_excluded(path)

    def check_clutter(self, path: str, what: str | None) -> Omission | None:
        if what and self.scope.prune:
            return Omission(path, Fate.PRUNED, f"is {what}; name it as a path to read it")
        return None

    def check_file(self, path: str, kind: Kind) -> Omission | None:
        if kind is Kind.CONTAINER and not self.scope.open_archives:
            closed = Omission(path, Fate.SKIPPED, "is a tar or zip; name it, or pass --open-archives, to read it")
            return self.check_excluded(path) or closed
        return self.check_excluded(path)
