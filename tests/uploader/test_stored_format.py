"""Runs that are already stored depend on these bytes. A change here makes duplicates on users' servers."""

import json
import os
from pathlib import Path

from importer.model import Fingerprint, Series
from importer.uploader.mapping import bookkeeping, content
from importer.uploader.mapping.bookkeeping import Extent, Mark, Record
from importer.uploader.mapping.content import Content
from importer.uploader.matching.ledger import Ledger
from tests.support.tracking import Tracking

SNAPSHOT = Path(__file__).parents[1] / "data" / "snapshots" / "5"


def test_schema_1_as_an_import_writes_it(sqlite_uri, tmp_path):
    table, tracking = tmp_path / "m.csv", Tracking(sqlite_uri)
    table.write_text("step,loss\n1,0.5\n2,0.25\n3,0.125\n2,0.375\n3,0.0625\n4,0.03\n")
    os.utime(table, (1_700_000_000, 1_700_000_000))

    tracking.import_(tmp_path)

    run, launches = tracking.run(), tracking.runs("launch")
    first, second = "89f2fa8d3f9347bc9de06fd6", "b7cf4ebec45764d4e8f2d929"
    assert {each.tag("schema") for each in tracking.everything()} == {"1"}
    assert json.loads(run.tag("fingerprints")) == {first: [str(table)], second: [str(table)]}
    assert [launch.tag("first_point") for launch in launches] == [f"1:{first}", f"2:{second}"]
    assert run.tag("complete") == (
        '{"curve":"loss","params":"e3b0c44298fc1c14","points":"50fe6d50ec01ac7a",'
        '"sample":"1:0.5 2:0.375 3:0.0625 4:0.03","until":4}'
    )
    record = json.loads(run.tag("record"))
    assert sorted(record) == ["artifacts", "extent", "fullest", "live", "reading", "written"]
    assert record["written"]["mlflow.runName"] == "0f223560"
    assert record["extent"] == {
        "digest": "d761f27652feecab",
        "sources": "89f2fa b7cf4e",
        "files": 1,
        "log_bytes": 55,
        "params": 0,
        "launches": 2,
        "last_step": 4,
        "furthest_step": 4,
        "finished": False,
        "modified": 1_700_000_000_000,
    }


def test_the_fingerprints_of_a_trainers_state_and_log(sqlite_uri):
    tracking = Tracking(sqlite_uri)

    tracking.import_(SNAPSHOT)

    fingerprints = json.loads(tracking.run().tag("fingerprints"))
    assert fingerprints["0eca5e1d7b57f57a75e8361c"] == [str(SNAPSHOT / "out")]
    assert fingerprints["d0eb79ecf647bfe472d2938e"] == [str(SNAPSHOT / "train.log")]
    assert tracking.runs("launch")[0].tag("rounding") == '{"relative": 0.0005, "absolute": 0.0}'


def test_fingerprints_are_places_by_digest():
    fingerprints = {Fingerprint("bb", "/runs/a"), Fingerprint("aa", '/runs/"b"/log')}
    stored = bookkeeping.encode_fingerprints(fingerprints)

    assert stored == '{"aa":["/runs/\\"b\\"/log"],"bb":["/runs/a"]}'
    assert bookkeeping.fingerprints_of({"backfill.fingerprints": stored}) == fingerprints


def test_a_thousand_logs_fit_in_a_tag_and_those_in_hand_come_first():
    old = [Fingerprint(f"{number:024x}", f"/old/rank-{number}.log") for number in range(1000)]

    stored = bookkeeping.encode_fingerprints([Fingerprint("ff", "/new")], old)

    assert len(stored) <= 8000
    assert json.loads(stored)["ff"] == ["/new"]


def test_a_newer_versions_fields_are_ignored():
    stored = '{"reading":"r","extent":{"files":3,"novel":1},"written":{"a":"b"},"novel":[]}'

    assert bookkeeping.record_of({"backfill.record": stored}) == Record("r", Extent(files=3), written={"a": "b"})


def test_a_tag_that_a_user_spoiled_counts_as_absent():
    for text in ("oops", "[1]", '{"until":"x","extent":5,"written":[],"aa":7,"relative":"no"}'):
        spoiled = dict.fromkeys(
            (bookkeeping.COMPLETE, bookkeeping.RECORD, bookkeeping.FINGERPRINTS, bookkeeping.ROUNDING), text
        )

        assert (bookkeeping.mark_of(spoiled), bookkeeping.record_of(spoiled)) == (None, Record())
        assert (bookkeeping.fingerprints_of(spoiled), bookkeeping.rounding_of(spoiled).coarseness) == (frozenset(), 0)


def test_the_completion_mark():
    points = Content({"loss": Series.of([1, 2, 3], [0.5, 0.25, 0.125], [7, 8, 9])}, {"lr": "0.1"})
    mark = Mark(content.params_digest(points.params), content.points_digest(points, 2), 2)

    assert (
        bookkeeping.mark_of(
            {"backfill.complete": '{"params":"c5a2223e89a9ddd6","points":"146d9ddeddc3bea8","until":2}'}
        )
        == mark
    )


def test_identities_are_the_same_on_every_host_and_distinct_for_look_alikes():
    ledger, fingerprints = Ledger([]), [Fingerprint("aa", "/runs/a")]

    assert [ledger.new_identity(fingerprints) for _ in range(2)] == [
        "5caa03fe313601d984cd8817f613fac3",
        "6f2a58cff61852d06745ac5b4b2d64a7",
    ]
