"""Accounts -> launches. One launch may be told by its console, its other ranks, its event file and a copy."""

from collections.abc import Iterator

from importer.assembly import paths
from importer.assembly.accounts import Account
from importer.assembly.comparison import agreement, conflict
from importer.assembly.grouping.candidates import Neighbourhood, Openings
from importer.assembly.grouping.ranks import peers
from importer.assembly.grouping.rotation import pieces
from importer.assembly.groups import LaunchFiles

_SAME_MOMENT = 120_000
_FAR_APART = 27 * 3_600_000  # More than a misread time zone explains.

Link = tuple[Account, Account, str]


def launches_of(accounts: list[Account]) -> list[LaunchFiles]:
    launches = {account: LaunchFiles([account]) for account in accounts}
    logging = [account for account in accounts if account.outline.keys]
    neighbours = Neighbourhood((account.home, _time(account), account) for account in logging)
    links = *peers(accounts), *pieces(logging), *_repeaters(logging, neighbours), *_addenda(logging, neighbours)
    for ours, theirs, reason in links:
        _join(launches, ours, theirs, reason)
    for ours, theirs, reason in _second_writers(logging, neighbours):
        if not _keys(launches[ours], ours.source.format) & _keys(launches[theirs], ours.source.format):
            _join(launches, ours, theirs, reason)
    return list(dict.fromkeys(launches.values()))


def _join(launches: dict[Account, LaunchFiles], ours: Account, theirs: Account, reason: str) -> None:
    kept, merged = launches[ours], launches[theirs]
    if {each.path for each in kept.accounts} & {each.path for each in merged.accounts}:
        return
    kept.accounts += merged.accounts
    kept.accounts.sort(key=_standing)
    for account in kept.accounts:
        launches[account] = kept
    for account in kept.accounts[1:]:
        account.reason = account.reason or reason


def _standing(account: Account) -> tuple[bool, bool, bool, int, float, int, str]:
    """The first in this order shows most of its launch."""
    outline, trace = account.outline, account.trace
    span = (outline.last or 0) - (outline.first_logged or 0)
    evaluates = (outline.lead or "").startswith(("val", "eval", "test"))
    return (
        not outline.keys or evaluates,
        bool(trace.unplaced),
        trace.resumed is None and outline.starts_late,
        -span,
        trace.rounding.coarseness,
        len(account.path),
        account.path,
    )


def _repeaters(accounts: list[Account], neighbours: Neighbourhood[Account]) -> list[Link]:
    """Pairs that give the same values, the surest first."""
    openings = Openings(accounts)
    pairs: dict[frozenset[Account], tuple[Account, Account]] = {}
    for account in accounts:
        # Event files usually lie a folder below the rest.
        homes = (account.home, paths.parent(account.home)) if account.folder else (account.home,)
        near = [
            each for home in homes for each in neighbours.inside(home, _time(account)) if _may_repeat(account, each)
        ]
        for other in (*openings.within(account.outline.opening, account.path), *near):
            if other.source is not account.source and not _ran_apart(account, other):
                pairs.setdefault(frozenset((account, other)), (account, other))
    scored = []
    for ours, theirs in pairs.values():
        if count := _repeated(ours, theirs):
            apart = abs(_time(ours) - _time(theirs)) if ours.outline.started and theirs.outline.started else 0
            rank = (-paths.nearness(ours.path, theirs.path), -count, apart, abs(ours.index - theirs.index))
            scored.append((rank, (ours, theirs, "repeats the values of another of its files")))
    return [link for _, link in sorted(scored, key=lambda each: each[0])]


def _may_repeat(ours: Account, theirs: Account) -> bool:
    """Neighbours that the index of first values may miss: those of another format, and very short ones."""
    return ours.source.format != theirs.source.format or len(ours.outline.opening) < 3


def _ran_apart(ours: Account, theirs: Account) -> bool:
    pair = (ours, theirs)
    if paths.differ(ours.output_dir, theirs.output_dir) or conflict(each.trace.setup.job_id for each in pair):
        return True
    same_format = ours.source.format == theirs.source.format
    left, right = ours.outline, theirs.outline
    if left.started and right.started and abs(left.started - right.started) > (0 if same_format else _FAR_APART):
        return True
    if left.first_logged is None or right.first_logged is None:
        return True
    if not same_format and any(each.trace.steps_estimated for each in pair):
        return False  # Only their values can tell.
    if left.lead != right.lead:
        return left.starts_late != right.starts_late
    # Launches that replay the same steps to the same values still start at different ones.
    return abs(left.first_logged - right.first_logged) > max(left.interval, right.interval, 1)


def _repeated(ours: Account, theirs: Account) -> int:
    """How many values the two share, if they tell of one launch."""
    same_format = ours.source.format == theirs.source.format
    found = agreement(ours, theirs, every_key=same_format)
    if not found.complete or (same_format and not (found.equal == found.shared and _is_copy(ours, theirs))):
        return 0
    one_folder = ours.folder is not None and ours.folder == theirs.folder
    return found.equal if one_folder or found.convinces(neighbours=ours.home == theirs.home) else 0


def _is_copy(ours: Account, theirs: Account) -> bool:
    """Two starts from one seed give equal values too, so a copy must not differ in anything else that is known."""
    left, right = ours.trace, theirs.trace
    if left.elapsed and right.elapsed:
        own, other = left.elapsed.shared_with(right.elapsed)
        if (own.values != other.values).any():
            return False
    if ours.outline.last == theirs.outline.last:
        return not conflict(each.failure.cause for each in (left, right) if each.failure)
    shorter = left if (ours.outline.last or 0) < (theirs.outline.last or 0) else right
    same_clock = bool(left.elapsed and right.elapsed) or bool(ours.outline.started and theirs.outline.started)
    is_echo = ours.source.stands_in != theirs.source.stands_in
    return not shorter.failure and (same_clock or is_echo or paths.name(ours.path) == paths.name(theirs.path))


def _second_writers(accounts: list[Account], neighbours: Neighbourhood[Account]) -> list[Link]:
    """Files of one output folder that were written at the same time and hold other keys, the longest overlap first."""
    scored = [
        (overlap, (ours, theirs, "was written beside another of its files, with other keys"))
        for ours in accounts
        for theirs, overlap in _contemporaries(ours, neighbours)
    ]
    return [link for _, link in sorted(scored, key=lambda each: -each[0])]


def _contemporaries(ours: Account, neighbours: Neighbourhood[Account]) -> Iterator[tuple[Account, int]]:
    left = ours.outline
    if not (ours.folder and left.started and left.ended):
        return
    for theirs in neighbours.inside(ours.home, left.started):
        right = theirs.outline
        if theirs.folder and theirs.source is not ours.source and right.started and right.ended:
            overlap = min(left.ended, right.ended) - max(left.started, right.started)
            if overlap > -_SAME_MOMENT:
                yield theirs, overlap


def _addenda(accounts: list[Account], neighbours: Neighbourhood[Account]) -> Iterator[Link]:
    """A summary, or an evaluation after training, has a file of its own that holds only the last step."""
    for added in accounts:
        if added.folder and added.outline.start == added.outline.last:
            time = _time(added)
            hosts = [each for each in neighbours.inside(added.home, time) if _is_added_to(added, each)]
            if hosts:
                host = min(hosts, key=lambda each: abs((each.outline.ended or each.modified) - time))
                yield host, added, "adds figures to the last step of another of its files"


def _is_added_to(added: Account, host: Account) -> bool:
    trained = host.outline
    if trained.last != added.outline.last or trained.start == trained.last:
        return False
    return trained.lead not in added.outline.keys or agreement(added, host).complete


def _keys(launch: LaunchFiles, format: str) -> set[str]:
    """Those that its files of one format hold. A file of another may repeat the keys of them all."""
    alike = [account for account in launch.accounts if account.source.format == format] or launch.accounts
    return {key for account in alike for key in account.outline.keys} - {"epoch"}


def _time(account: Account) -> int:
    return account.outline.started or account.modified
