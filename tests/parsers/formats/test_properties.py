"""What holds for every parser, whatever is done to its input. scripts/fuzz goes on where this stops."""

import random
from contextlib import suppress

import pytest

from importer.errors import BackfillError
from tests.support.formats import mutated, points, read, specimens

SPECIMENS = specimens()
TEXTS = [name for name, data in SPECIMENS.items() if b"\0" not in data and data.isascii() and "golden/" in name]


def traces_of(data, name):
    with suppress(BackfillError):
        return read(data, name).traces
    return ()


def values_in(data, name):
    found = set()
    for trace in traces_of(data, name):
        for key, each in points(trace).items():  # A Trainer prints no steps, so more of its log may move a value.
            found |= {(key, None if trace.unplaced else step, repr(value)) for step, value in each.items()}
    return found


@pytest.mark.parametrize("name", [name for name, data in SPECIMENS.items() if values_in(data, name)])
def test_a_file_cut_at_any_byte_gives_no_value_that_the_whole_file_does_not(name):
    data = SPECIMENS[name]
    whole = values_in(data, name)
    for size in range(len(data)) if len(data) <= 250 else random.Random(0).sample(range(len(data)), 50):
        assert values_in(data[:size], name) <= whole, f"cut at {size}"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", SPECIMENS)
def test_a_mutated_file_gives_ordered_series_or_one_of_our_errors(name):
    dice = random.Random(name)
    for _ in range(12):
        for trace in traces_of(mutated(SPECIMENS[name], dice), name):
            for series in trace.series.values():
                assert len(series) == len(series.values) > 0
                assert (series.steps[1:] > series.steps[:-1]).all()


SAVED = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "a BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "empty lines": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
    "NULs after a crash": lambda text: text.encode() + bytes(4096),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_text_file_reads_the_same_however_it_was_saved(way):
    for name in TEXTS:
        clean, saved = SPECIMENS[name], SAVED[way](SPECIMENS[name].decode().replace("\r\n", "\n"))
        assert values_in(saved, name) == values_in(clean, name), name
        if companion := read(clean, name).companion:
            assert read(saved, name).companion.setup == companion.setup, name
