"""The pieces into which logrotate, Docker or Kubernetes cut one launch's log."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from importer.assembly import paths
from importer.assembly.accounts import Account
from importer.model import Ending

_ROTATED = re.compile(rf"(\.(?:log|out|txt))(?:\.\d{{1,3}}|[.-]20\d{{6}}(?:-\d+)?)?(?:{paths.COMPRESSION})?$")


def pieces(accounts: list[Account]) -> Iterator[tuple[Account, Account, str]]:
    by_log: defaultdict[str, list[Account]] = defaultdict(list)
    for account in accounts:
        by_log[_ROTATED.sub(r"\1", account.path)].append(account)
    for log in by_log.values():
        for earlier, later in pairwise(sorted(log, key=lambda each: each.outline.first_logged or 0)):
            if earlier.source is not later.source and _runs_on(earlier, later):
                yield earlier, later, "another piece of a rotated log"


def _runs_on(earlier: Account, later: Account) -> bool:
    """Neither shows an end or a start at the cut, and no step is missing or repeated."""
    if earlier.followed or earlier.trace.failure or earlier.trace.ending is Ending.FINISHED:
        return False
    if later.index or later.trace.resumed is not None:
        return False
    interval = max(earlier.outline.interval, later.outline.interval, 1)
    return 0 <= (later.outline.first_logged or 0) - (earlier.outline.last or 0) <= interval
