"""Indexes that find the few accounts worth comparing, which keeps grouping near linear in the number of files."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from typing import Generic, TypeVar

import numpy as np

from importer.assembly import paths
from importer.assembly.accounts import Account
from importer.model import Floats, Integers, distinct

Item = TypeVar("Item")

_MOST = 24


def _codes(values: Floats) -> Integers:
    """Each value at the four digits that every writer keeps, in 20 bits."""
    with np.errstate(all="ignore"):
        size = np.abs(values.astype(np.float32).astype(np.float64))
        power = np.floor(np.log10(size))
        codes = np.nan_to_num(np.rint(size / 10 ** (power - 3)) + (power + 50) * 10_000, posinf=0, neginf=0)
    return np.asarray(codes, np.int64)


def _shingles(codes: Integers) -> Integers:
    """A hash of each run of three values. Flat runs say nothing."""
    first, second, third = codes[:-2], codes[1:-1], codes[2:]
    hashes: Integers = ((first << 40) | (second << 20) | third)[(first != second) | (second != third)]
    return hashes


class Openings:
    """Accounts by their first values, wherever they lie. One with too few for a shingle goes by its first alone."""

    def __init__(self, accounts: Iterable[Account]) -> None:
        self._accounts: defaultdict[int, list[Account]] = defaultdict(list)
        for account in accounts:
            codes = _codes(account.outline.opening)
            for shingle in set(_shingles(codes).tolist() or codes[:1].tolist()):
                self._accounts[shingle].append(account)
        for crowd in self._accounts.values():
            crowd.sort(key=_path)
        self._known = np.array([*sorted(self._accounts), np.iinfo(np.int64).max], np.int64)

    def within(self, values: Floats, near: str) -> list[Account]:
        """Those whose first values turn up among these. Of a crowd of look-alikes, the ones nearest to a path."""
        codes = _codes(values)
        hashes = np.append(codes[:1], _shingles(codes))
        found: dict[Account, None] = {}
        for shingle in distinct(hashes[self._known[self._known.searchsorted(hashes)] == hashes]).tolist():
            crowd = self._accounts[shingle]
            found |= dict.fromkeys(_around(crowd, bisect_left(crowd, near, key=_path)))
        return list(found)


class Neighbourhood(Generic[Item]):
    """Items by folder and time."""

    def __init__(self, entries: Iterable[tuple[str, int, Item]]) -> None:
        self._inside: defaultdict[str, list[tuple[int, Item]]] = defaultdict(list)
        self._below: defaultdict[str, list[tuple[int, Item]]] = defaultdict(list)
        for folder, time, item in sorted(entries, key=lambda entry: entry[1]):
            self._inside[folder].append((time, item))
            self._below[paths.parent(folder)].append((time, item))

    def inside(self, folder: str, time: int) -> list[Item]:
        """The items of one folder that are nearest in time."""
        return self._nearest(self._inside.get(folder, []), time)

    def around(self, folder: str, time: int) -> list[Item]:
        """The same for a folder, the one above it, and those below and beside it."""
        above = paths.parent(folder)
        crowds = (self._inside.get(folder), self._inside.get(above), self._below.get(folder), self._below.get(above))
        return list(dict.fromkeys(item for crowd in crowds if crowd for item in self._nearest(crowd, time)))

    @staticmethod
    def _nearest(crowd: list[tuple[int, Item]], time: int) -> list[Item]:
        return [item for _, item in _around(crowd, bisect_left(crowd, time, key=lambda entry: entry[0]))]


def _around(crowd: list[Item], position: int) -> list[Item]:
    first = max(0, min(position - _MOST, len(crowd) - 2 * _MOST))
    return crowd[first : first + 2 * _MOST]


def _path(account: Account) -> str:
    return account.path
