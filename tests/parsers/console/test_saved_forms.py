"""A log gives the same result however it was collected, saved or read."""

import io
import re

import pytest

from importer.model import File
from importer.parsers import ParseOptions, parse, text
from importer.parsers.base import HALF_WRITTEN
from tests.support.consoles import Console, traceback
from tests.support.formats import GOLDEN, points, read

OUT_OF_MEMORY = traceback("torch.OutOfMemoryError: CUDA out of memory.")
ARGUMENTS = "TrainingArguments(\nseed=42,\n)\n"


def resumed(**settings):
    console = Console(eval_steps=20, **settings).say(ARGUMENTS).launch(until=75, dying=OUT_OF_MEMORY)
    return console.say(ARGUMENTS).launch(40).text


LOGS = {
    "trainer": resumed(),
    "trainer, buffered": resumed(buffered=True, version=5),
    **{path.parent.name: path.read_text() for path in sorted(GOLDEN.glob("*-log/*.log"))},
}


def prefixed(prefix, line_ends="\n"):
    return lambda log: "".join(f"{prefix}{line}\n" for line in re.split(f"[{line_ends}]", log))


FORMS = {
    "CRLF": lambda log: log.replace("\n", "\r\n"),
    "a line to each draw": lambda log: log.replace("\r", "\n"),
    "no carriage returns": lambda log: log.replace("\r", ""),
    "no-break spaces": lambda log: log.replace(" ", "\N{NO-BREAK SPACE}"),
    "a BOM": lambda log: log.encode("utf-8-sig"),
    "UTF-16": lambda log: log.replace("\n", "\r\n").encode("utf-16"),
    "colours": lambda log: re.sub("(loss|step|Error)", "\x1b[1;31m\\1\x1b[0m", log),
    "NULs": lambda log: "\0" * 5000 + log.replace("\n", "\n\0\0\0", 4) + "\0" * 5000,
    "invalid bytes": lambda log: b"caf\xe9\n" + log.encode().replace("█".encode(), b"\xdb"),
    "Docker": prefixed("2024-01-01T00:00:00.000000000Z "),
    "Docker Compose": prefixed("trainer-1  | "),
    "Kubernetes": prefixed("2024-01-01T00:00:00.000000000Z stdout F "),
    "srun": prefixed(" 0: "),
    "pdsh": prefixed("node-1: "),
    "torchrun": prefixed("[default0]:", "\r\n"),
    "Ray": prefixed("(RayTrainWorker pid=12) "),
}


def meaning(source):
    return [
        (points(each), each.setup, each.resumed_from, each.ending, each.failure and each.failure.message)
        for each in source.traces
    ]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", LOGS)
def test_a_saved_log_reads_as_the_clean_one(name, form):
    assert meaning(read(FORMS[form](LOGS[name]))) == meaning(read(LOGS[name]))


@pytest.mark.parametrize("buffered", [False, True], ids=["unbuffered", "buffered"])
def test_a_log_whose_head_was_rotated_away_keeps_its_steps(buffered):
    console = Console(buffered=buffered, eval_steps=20).launch()
    [trace] = read(console.text[console.text.index("{'loss'", len(console.text) // 2) :]).traces
    curve = points(trace)["loss"]
    assert len(curve) >= 4
    assert curve.items() <= console.truth["loss"].items()
    assert not trace.resumed


def test_a_terminals_scrollback_has_only_the_last_draw_of_each_bar(trainings):
    console = Console().launch().launch()
    _, second = trainings(re.sub(r"[^\n]*\r", "", console.text))
    assert (points(second)["loss"], second.resumes) == (console.truth["loss"], ())


def test_the_one_draw_in_a_scrollback_places_the_rows_above_it():
    console = Console().launch(until=75, dying=OUT_OF_MEMORY)
    [trace] = read(re.sub(r"[^\n]*\r", "", console.text)).traces
    assert (points(trace)["loss"], trace.last_step) == (console.truth["loss"], 75)


@pytest.mark.parametrize(
    ("endings", "whole"),
    [("4.25 4.00 3.50", True), ("4.25 4.00 3.5", False), ("4.2 4.25 3.50", False), ("4.25 3.50", False)],
)
def test_a_last_line_without_its_end_counts_if_it_ends_as_all_others_do(endings, whole):
    lines = [f"step {step}: train loss 4.0, val loss {ending}" for step, ending in enumerate(endings.split())]
    source = read("\n".join(lines))
    assert len(source.traces[0].series["val loss"]) == len(lines) - (not whole)
    assert source.notes == (() if whole else (HALF_WRITTEN,))


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(text, "HEAD_BYTES", 700)
    monkeypatch.setattr(text, "BLOCK_BYTES", 700)


@pytest.mark.parametrize("name", LOGS)
def test_where_blocks_end_changes_nothing(name, request):
    whole = meaning(read(LOGS[name]))
    request.getfixturevalue("small_blocks")
    assert meaning(read(LOGS[name])) == whole


def test_a_grown_log_is_read_on_from_its_bookmark():
    first, second = (Console(total=total).launch().text.encode() for total in (100, 200))
    chatter = b"nothing of note\n" * 250_000
    file, options = File("/archive/train.log", 0, 0), ParseOptions()
    bookmark = parse(file, io.BytesIO(first + chatter), options).bookmark

    grown = parse(file, io.BytesIO(first.replace(b"loss", b"lost") + chatter + second), options, bookmark)

    assert meaning(grown.source) == meaning(read(first + second, "train.log"))
