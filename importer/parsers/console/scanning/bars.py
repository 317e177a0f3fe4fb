"""Sampling tqdm's bars. Most of a log is bars, and only those beside something else tell anything."""

import re
from enum import IntFlag
from functools import lru_cache
from itertools import repeat

import numpy as np

from importer.model import Floats, Integers
from importer.parsers.console.knowledge.prefixes import without_prefix
from importer.parsers.console.scanning.windows import Window
from importer.parsers.console.tape import ELAPSED, KIND, POSITION, STEP, TOTAL, WIPED

BAR_CUES = ("| 0/", "[00:00<?")  # A bar opens.
WIPE_CUE = " " * 32 + "\n"  # The end of a line with which tqdm may have wiped a bar, to print above it.

_BAR = re.compile(rb"%\|[^|\n]*+\| *(\d{1,15})/(\d{1,15}) (?:\[(\d[\d:]{0,14})<)?")
_OTHER_UNIT = re.compile(rb"[^\]\n]{0,24}, +(?:[\d.?]+ ?(?!it/s|s/it)[A-Za-z ])")
_TRAINING_LABEL = re.compile(r"(?:(?:Train(?:ing)?|\S*[\d\]]): ?)? *\d+")
_UP = b"\x1b[A"  # The cursor goes back up after the draw of a bar that stands below another.
_FIRST_DRAWS = 3  # After a bar opens: they show the jump of a resume.
_NEAR_BYTES = 2048  # From a bar to its wipe. A warning may have come between them.
_LOOK_BACK = 4


class Kind(IntFlag):
    OPENS = 1
    NESTED = 2  # It is drawn below another bar.


def wiped_lines(window: Window, starts: Integers, ends: Integers) -> Integers:
    """The ends of those lines that hold only spaces, after a prefix at most."""
    data = np.frombuffer(window.data, np.uint8)
    # The redraw of a wipe that closed the block before is in this one.
    before = window.data.rfind(WIPE_CUE.encode(), max(0, window.start - _NEAR_BYTES), window.start)
    if before >= 0:
        starts, ends = np.append(before, starts), np.append(before + len(WIPE_CUE) - 1, ends)
    wipes: Integers = ends[data[(starts + ends) // 2] == ord(" ")]
    return wipes


def sample(window: Window, rows: Integers, wipes: Integers, marks: Integers, openings: Integers) -> dict[str, Floats]:
    """The bars after rows and wipes, on both sides of marks, at the start of each bar, and at the block's ends."""
    places = _places(window)
    if not len(places):
        return {}
    edges = np.concatenate((marks, openings, [window.start, window.stop]))
    around = places.searchsorted(edges)[:, None] + np.arange(-_LOOK_BACK, _FIRST_DRAWS + 1)
    edge = np.zeros(len(places) + 1, np.bool_)
    edge[np.clip(around, 0, len(places)).ravel()] = True
    wanted = edge.copy()
    wanted[places.searchsorted(rows)] = True
    wiped = _wiped(places, wipes)
    chosen = np.flatnonzero((wanted[:-1] | ~np.isnan(wiped)) & (places >= window.start) & (places < window.stop))

    found = list(map(_BAR.match, repeat(window.data), places[chosen].tolist()))
    kept = np.fromiter(map(bool, found), np.bool_, len(found))
    kinds = np.zeros(len(chosen), np.int64)
    starts, ends = window.lines_at(places[chosen])
    kinds[np.frombuffer(window.data, np.uint8)[ends - len(_UP)] == _UP[0]] = Kind.NESTED
    # Bars in the thick of a training stand at the start of their line, and need no closer look.
    for index in np.flatnonzero(kept & (edge[chosen] | (places[chosen] - starts > 3))).tolist():
        kind = _kind(window, found[index], int(starts[index]), int(ends[index]))  # type: ignore[arg-type]
        kept[index] = kind is not None
        kinds[index] |= kind or 0
    if not kept.any():
        return {}
    steps, totals, elapsed = zip(*[found[index].groups() for index in np.flatnonzero(kept).tolist()], strict=True)  # type: ignore[union-attr]
    return {
        POSITION: (places[chosen[kept]] + window.shift).astype(np.float64),
        STEP: np.fromiter(map(int, steps), np.float64, len(steps)),
        TOTAL: np.fromiter(map(int, totals), np.float64, len(steps)),
        ELAPSED: np.fromiter(map(_seconds, elapsed), np.float64, len(steps)),
        KIND: kinds[kept].astype(np.float64),
        WIPED: wiped[chosen[kept]] + window.shift,
    }


def _places(window: Window) -> Integers:
    data = np.frombuffer(window.data, np.uint8)
    percents = np.flatnonzero(data[:-1] == ord("%"))
    places: Integers = percents[data[percents + 1] == ord("|")]
    return places


def _wiped(places: Integers, wipes: Integers) -> Floats:
    """For each bar that is a redraw, where it was wiped. Two bars are wiped together, and redrawn in any order."""
    following = places.searchsorted(wipes)
    after_a_bar = (following > 0) & (wipes - places[following - 1] < _NEAR_BYTES)
    following, wipes = following[after_a_bar], wipes[after_a_bar]
    wiped = np.full(len(places) + 2, np.nan)
    second = np.flatnonzero(following[1:] == following[:-1]) + 1
    wiped[following[second] + 1] = wipes[second]
    wiped[following] = wipes
    return wiped[:-2]


def _kind(window: Window, bar: re.Match[bytes], start: int, end: int) -> int | None:
    """None for a bar that counts something else than a training's steps."""
    label = without_prefix(window.text(max(start, bar.start() - 200), bar.start()))
    if not _TRAINING_LABEL.fullmatch(label) or _OTHER_UNIT.match(window.data, bar.end(), end):
        return None
    opens = bar[3] in (None, b"00:00") and (bar[1] == b"0" or window.data.startswith(b"?", bar.end()))
    nested = window.data.find(_UP, bar.end(), min(end, bar.end() + 48)) >= 0
    return Kind.OPENS * opens | Kind.NESTED * nested


def _seconds(elapsed: bytes | None) -> float:
    return _minutes(elapsed[:-3]) + int(elapsed[-2:]) if elapsed and elapsed[-2:].isdigit() else np.nan


@lru_cache(maxsize=16)
def _minutes(written: bytes) -> int:
    hours, _, minutes = written.rpartition(b":")
    return 60 * (60 * int(hours.replace(b":", b"") or 0) + int(minutes or 0))
