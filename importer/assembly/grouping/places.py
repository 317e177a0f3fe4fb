"""Finding, in the archive, the folder that a log names."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import product

from importer.assembly import paths

_DISTINCTIVE = 16  # A shorter name, such as `outputs`, turns up in unrelated projects.
_MOST = 200


class Places:
    """The folders that hold training output."""

    def __init__(self, folders: Iterable[str]) -> None:
        self._folders = set(folders)
        self._below: defaultdict[tuple[str, tuple[str, ...]], list[str]] = defaultdict(list)
        for folder in sorted(self._folders):
            for tail, ancestor in product(_tails(tuple(folder.split("/"))), paths.ancestors(folder)):
                self._below[ancestor, tail].append(folder)

    def find(self, written: str | None, named_in: str) -> str | None:
        """The folder that a path means when the file `named_in` gives it, unless that is in doubt."""
        parts = paths.parts_of(written or "")
        if not parts:
            return None
        above = paths.ancestors(named_in)
        for base in ("", *above) if (written or "").startswith("/") else above:
            if (exact := "/".join((base, *parts))) in self._folders:
                return exact
        for tail, ancestor in product(_tails(parts), above):
            if folders := self._below.get((ancestor, tail)):
                return _best(folders[:_MOST], parts, above)
        return None


def _tails(parts: tuple[str, ...]) -> list[tuple[str, ...]]:
    """A run's name is also that of its folders of events and of logs, so its parent's name is tried with it first."""
    return list(dict.fromkeys((parts[-2:], parts[-1:])))


def _best(folders: list[str], parts: tuple[str, ...], above: list[str]) -> str | None:
    tails = {folder: paths.shared_tail(tuple(folder.split("/")), parts) for folder in folders}
    longest = max(tails.values())
    best = [folder for folder, tail in tails.items() if tail == longest]
    base = "/".join(best[0].split("/")[:-longest])
    convincing = longest > 1 or base in above or len(parts[-1]) >= _DISTINCTIVE
    return best[0] if len(best) == 1 and convincing else None
