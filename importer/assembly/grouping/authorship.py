"""Which launches wrote which history."""

from importer.assembly import paths
from importer.assembly.accounts import Account
from importer.assembly.comparison import Agreement, agreement
from importer.assembly.grouping.candidates import Neighbourhood, Openings
from importer.assembly.grouping.roster import Roster, writes_elsewhere
from importer.assembly.groups import Attempt, Group, History
from importer.assembly.outlines import lead_key
from importer.assembly.saving import first_save


def link_to_histories(roster: Roster) -> None:
    stepped = [attempt for attempt in roster.attempts if attempt.start is not None]
    if not (stepped and roster.with_history):
        return
    nearby = Neighbourhood((group.main.home, group.main.modified, group) for group in roster.with_history)
    scored = []
    for attempt, group in _candidates(roster, stepped, nearby):
        assert group.history
        named = group in roster.histories_in(roster.output_folder(attempt))
        if found := _values_repeated(attempt, group.history, named):
            nearness = paths.nearness(attempt.first.path, group.main.path)
            elsewhere = not named and (writes_elsewhere(attempt, group) or _has_own_history(roster, attempt))
            if not elsewhere or _moved_on(attempt, group.history):
                rank = (named, found.opening, round(found.digits), nearness, attempt.time, attempt.first.index)
                scored.append((rank, attempt, group))
    for _, attempt, group in sorted(scored, key=lambda each: each[0], reverse=True):
        roster.join(attempt, group, "repeats the values of its state")
    # Of several starts that name one folder, the last wrote what lies there now.
    for attempt in sorted(stepped, key=lambda each: (each.last, each.time, each.first.index), reverse=True):
        if not roster.group_of(attempt).history:
            _link_without_values(roster, attempt, nearby)


def _candidates(roster: Roster, attempts: list[Attempt], nearby: Neighbourhood[Group]) -> list[tuple[Attempt, Group]]:
    owners: dict[Account, Attempt] = {account: attempt for attempt in attempts for account in attempt.accounts}
    openings = Openings(owners)
    pairs: dict[tuple[Attempt, Group], None] = {}
    for group in roster.with_history:
        series = group.main.trace.series
        if lead := lead_key(series):
            pairs |= {
                (owners[account], group): None for account in openings.within(series[lead].values, group.main.path)
            }
    matched = {attempt for attempt, _ in pairs}
    of_siblings = Neighbourhood((attempt.first.home, attempt.time, group) for attempt, group in pairs)
    for attempt in attempts:
        groups = roster.histories_in(roster.output_folder(attempt))
        if attempt not in matched and attempt.outline.keys:
            groups = groups + _around(attempt, nearby) + of_siblings.inside(attempt.first.home, attempt.time)
        pairs |= {(attempt, group): None for group in groups}
    return list(pairs)


def _around(attempt: Attempt, nearby: Neighbourhood[Group]) -> list[Group]:
    home, time = attempt.first.home, attempt.first.modified
    return nearby.around(home, time)


def _values_repeated(attempt: Attempt, history: History, named: bool) -> Agreement | None:
    found = max((agreement(each, history.main) for each in attempt.accounts), key=lambda each: each.opening)
    neighbours = attempt.first.home in (history.main.home, paths.parent(history.main.home))
    if not (found.opening and (named or found.convinces(neighbours=neighbours))):
        return None
    if found.complete or not attempt.fresh:
        return found
    # A start that parts from the history before it can have saved is another training with the same seed.
    earliest = min([first_save(history.main.trace), *history.checkpoint_steps])
    return found if (found.parts_at or 0) > earliest else None


def _has_own_history(roster: Roster, attempt: Attempt) -> bool:
    return attempt.output_dir is not None and bool(roster.histories_in(roster.output_folder(attempt)))


def _moved_on(attempt: Attempt, history: History) -> bool:
    """Whether a launch that wrote to another folder can still be part of a history, which then went on elsewhere."""
    return (
        history.forked_from is None
        and not attempt.finished
        and (attempt.start or 0) < min(history.checkpoint_steps, default=0)
    )


def _link_without_values(roster: Roster, attempt: Attempt, nearby: Neighbourhood[Group]) -> None:
    """For a launch whose values were all lost in a buffer or abandoned, or lie past the last checkpoint."""
    named = roster.histories_in(roster.output_folder(attempt))
    if attempt.output_dir or attempt.resumed:
        for group in sorted(named, key=lambda each: (_same_plan(attempt, each), each.main.modified), reverse=True):
            if _could_have_written(attempt, group) and roster.join(attempt, group, "writes to its output folder"):
                return
    if attempt.fresh and not attempt.output_dir:
        fitting = [each for each in _around(attempt, nearby) if _same_plan(attempt, each)]
        if len(fitting) == 1 and _could_have_written(attempt, fitting[0]):
            roster.join(attempt, fitting[0], "lies near its state, and plans the same number of steps")


def _same_plan(attempt: Attempt, group: Group) -> bool:
    return attempt.planned_steps is not None and attempt.planned_steps == group.main.trace.setup.planned_steps


def _could_have_written(attempt: Attempt, group: Group) -> bool:
    assert group.history
    if not attempt.fresh:
        return (attempt.start or 0) <= group.last + max(attempt.outline.interval, 1) or attempt.resumed is True
    if any(agreement(account, group.main).shared for account in attempt.accounts):
        return False
    earliest = min([first_save(group.main.trace), group.history.last, *group.history.checkpoint_steps])
    return (attempt.last or 0) + attempt.outline.interval >= earliest
