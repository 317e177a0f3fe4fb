"""Histories in different folders that begin alike: copies, continuations, forks and mere look-alikes."""

from collections import defaultdict

from importer.assembly import paths
from importer.assembly.divergence import divergence, first_timing
from importer.assembly.groups import History
from importer.assembly.outlines import lead_key
from importer.assembly.saving import first_save
from importer.model import Ending

_NEAREST = 6  # In order of their values, a history's relatives are among its nearest neighbours.


def merge_relatives(histories: list[History]) -> list[History]:
    families: defaultdict[str, list[History]] = defaultdict(list)
    for history in histories:
        families[history.main.digest or history.main.path].append(history)
    return [history for family in families.values() for history in (_merge(family) if family[1:] else family)]


def _merge(family: list[History]) -> list[History]:
    kept: list[History] = []
    for history in sorted(family, key=_values, reverse=True):
        for position in range(len(kept) - 1, max(len(kept) - 1 - _NEAREST, -1), -1):
            if merged := _relate(kept[position], history):
                kept[position] = merged
                break
        else:
            kept.append(history)
    return kept


def _values(history: History) -> tuple[bytes, ...]:
    series = history.main.trace.series
    lead = lead_key(series)
    return tuple(series[key].values.tobytes() for key in sorted(series, key=lambda key: (key != lead, key)))


def _relate(ours: History, theirs: History) -> History | None:
    """Merge two histories of one training. Of two that are not, mark the one that is a fork of the other."""
    longer, shorter = sorted((ours, theirs), key=_standing)
    if longer.main.fingerprint.place == shorter.main.fingerprint.place:
        return None
    parting = divergence(longer.main, shorter.main)
    if parting is not None:
        _mark_fork_before(parting, longer, shorter)
        return None
    overlaps = longer.last == shorter.last or any(step <= shorter.last for step in longer.checkpoint_steps)
    if overlaps and paths.differ(longer.main.output_dir, shorter.main.output_dir):
        return None
    if not overlaps and longer.main.folder and shorter.main.folder and _finished(shorter):
        _mark_fork(longer, shorter, shorter.last)
        return None
    for state in (shorter.main, *shorter.earlier):
        state.reason = "a copy of its history" if overlaps else "its history, before it went on in another folder"
    longer.earlier += [shorter.main, *shorter.earlier]
    longer.stale += shorter.stale
    return longer


def _standing(history: History) -> tuple[int, bool, int, int, str]:
    """The first in this order is the original."""
    closed = history.main.trace.ending is Ending.FINISHED
    return -history.last, not closed, -len(history.checkpoint_steps), len(history.main.path), history.main.path


def _finished(history: History) -> bool:
    trace = history.main.trace
    return trace.ending is Ending.FINISHED or history.last >= (trace.setup.planned_steps or 2**63)


def _mark_fork_before(parting: int, ours: History, theirs: History) -> None:
    timed = first_timing(ours.main.trace.series)
    if parting <= first_save(ours.main.trace) or parting == timed:
        return
    shared = [[step for step in each.checkpoint_steps if step < parting] for each in (ours, theirs)]
    if bool(shared[0]) != bool(shared[1]):
        parent, fork = (ours, theirs) if shared[0] else (theirs, ours)
        _mark_fork(fork, parent, max(shared[0] + shared[1]))


def _mark_fork(fork: History, parent: History, step: int) -> None:
    if fork.main.folder and parent.main.folder and step > (fork.fork_step or 0):
        fork.forked_from, fork.fork_step = f"{parent.main.folder}/checkpoint-{step}", step
