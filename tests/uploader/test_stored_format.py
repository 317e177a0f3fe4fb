"""Runs that are already stored depend on these bytes. A change here makes duplicates on users' servers."""

import json

from importer.model import Fingerprint, Series
from importer.uploader.mapping import bookkeeping, content
from importer.uploader.mapping.bookkeeping import Extent, Mark, Record
from importer.uploader.mapping.content import Content
from importer.uploader.matching.ledger import Ledger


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

    assert bookkeeping.encode(mark) == '{"params":"c5a2223e89a9ddd6","points":"146d9ddeddc3bea8","until":2}'


def test_identities_are_the_same_on_every_host_and_distinct_for_look_alikes():
    ledger, fingerprints = Ledger([]), [Fingerprint("aa", "/runs/a")]

    assert [ledger.new_identity(fingerprints) for _ in range(2)] == [
        "5caa03fe313601d984cd8817f613fac3",
        "6f2a58cff61852d06745ac5b4b2d64a7",
    ]
