"""The states of one folder -> the histories of the trainings that wrote there."""

from collections import defaultdict
from collections.abc import Iterable

from importer.assembly.accounts import Account
from importer.assembly.divergence import divergence
from importer.assembly.groups import History
from importer.assembly.saving import first_save, save_interval
from importer.model import Ending


def histories_of(states: Iterable[Account]) -> list[History]:
    by_place: defaultdict[str, list[Account]] = defaultdict(list)
    for state in states:
        by_place[state.fingerprint.place].append(state)
    return [history for place in by_place.values() for history in _sort_out(place)]


def _sort_out(states: list[Account]) -> list[History]:
    states.sort(key=lambda state: (-(state.trace.last_step or 0), state.in_checkpoint, state.path))
    histories: list[History] = []
    for state in states:
        if not any(_take(history, state) for history in histories):
            histories.append(History(state))
    return histories


def _take(history: History, state: Account) -> bool:
    """Add a state that is no longer than the history's, if it is of the same training."""
    if not _begins_alike(history.main, state):
        return False
    parting = divergence(history.main, state)
    if parting is None:
        state.reason = "an earlier state of the same history"
        history.earlier.append(state)
    elif parting <= min(first_save(state.trace), *history.checkpoint_steps, state.trace.last_step or 0):
        return False
    elif _replaced(history.main, state):
        roll_back(history, state)
    else:
        state.reason = f"a checkpoint of a branch that was abandoned before step {parting}"
        history.stale.append(state)
    return True


def _begins_alike(longer: Account, shorter: Account) -> bool:
    if shorter.digest:
        return shorter.digest == longer.digest
    # A checkpoint that was saved before the first logging step has only its plan to show.
    unlogged = (longer.outline.first_logged or 2**63) >= (shorter.trace.last_step or 0)
    return unlogged and shorter.trace.setup.params == longer.trace.setup.params


def _replaced(longer: Account, shorter: Account) -> bool:
    """Whether the shorter of two branches is the later one.

    It is if it lies on the other's grid of saves: had it been first, the other would have overwritten it in passing.
    """
    interval = save_interval(longer.trace.setup.params)
    if not shorter.in_checkpoint or (interval and (shorter.trace.last_step or 0) % interval == 0):
        return shorter.modified > longer.modified or longer.trace.ending is not Ending.FINISHED
    return shorter.modified > longer.modified


def roll_back(history: History, later: Account) -> None:
    """Make a later state the main one. Those that differ from it were abandoned."""
    others = [history.main, *history.earlier]
    history.main, history.earlier = later, []
    for state in others:
        if (parting := divergence(state, later)) is None:
            state.reason = "an earlier state of the same history"
            history.earlier.append(state)
        else:
            state.reason = f"a checkpoint of a branch that was abandoned before step {parting}"
            history.stale.append(state)
