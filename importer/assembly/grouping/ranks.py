"""The logs that the processes of one launch wrote side by side, and copies of logs that hold no value to compare."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from importer.assembly import paths
from importer.assembly.accounts import Account
from importer.assembly.comparison import conflict

_RANK = re.compile(r"(?i)(rank[-_.]?|/attempt_\d+/)(\d{1,5})(?!\d)")
_WORKER = re.compile(r"(?i)((?:node|worker|workerlog|proc|host)[-_.]?)(\d{1,5})(?!\d)")


def peers(accounts: list[Account]) -> Iterator[tuple[Account, Account, str]]:
    crowds: defaultdict[tuple[Hashable, ...], list[Account]] = defaultdict(list)
    keyed = [(account, key) for account in accounts for key in _keys(account)]
    # Where one process's log shows more launches than another's, only their first and their last are sure to match.
    for position in (_in_equal_logs, _if_first, _if_last):
        for account, key in keyed:
            if at := position(account):
                crowds[at, *key].append(account)
    for kind, crowd in dict.fromkeys((kind, tuple(crowd)) for (_, kind, *_), crowd in crowds.items()):
        if len(crowd) > 1 and _is_one_launch(kind, crowd):
            reason = "a copy of another of its logs" if kind == "copy" else "the log of another rank"
            yield from ((crowd[0], other, reason) for other in crowd[1:])


def _in_equal_logs(account: Account) -> Hashable:
    return account.index, len(account.source.traces)


def _if_first(account: Account) -> Hashable:
    return account.index == 0 and "first"


def _if_last(account: Account) -> Hashable:
    return account.index == len(account.source.traces) - 1 and "last"


def _keys(account: Account) -> Iterator[tuple[Hashable, ...]]:
    for kind, pattern in (("rank", _RANK), ("worker", _WORKER)):
        if pattern.search(account.path):
            yield kind, pattern.sub(r"\1", account.path)
    trace = account.trace
    if trace.setup.job_id:
        yield "job", trace.setup.job_id, account.home
    if not account.digest:
        shown = (trace.last_step, trace.started, trace.failure and trace.failure.excerpt, account.output_dir)
        yield "copy", paths.name(account.path), account.source.file.size, shown, *trace.setup.params.items()


def _is_one_launch(kind: Hashable, crowd: Sequence[Account]) -> bool:
    if any(paths.differ(crowd[0].output_dir, other.output_dir) for other in crowd):
        return False
    if conflict(account.trace.setup.job_id for account in crowd):
        return False
    # `rank8` and `rank16` may be the ranks of two adapters. The ranks of a launch count from 0.
    counted_from_zero = any(int(number) == 0 for account in crowd for _, number in _RANK.findall(account.path))
    if kind == "rank":
        return counted_from_zero
    return sum(bool(account.digest) for account in crowd) <= 1
