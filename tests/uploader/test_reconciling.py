"""The pure rules: what contradicts a stored run, and which writes bring it up to date."""

import math
from dataclasses import replace

import pytest

from importer.model import Rounding, Series
from importer.uploader.mapping import bookkeeping, logs
from importer.uploader.mapping.bookkeeping import Record
from importer.uploader.mapping.content import Content
from importer.uploader.mapping.wanted import WantedRun
from importer.uploader.matching.comparison import Kind, compare, vouches_for_points
from importer.uploader.matching.ledger import Entry
from importer.uploader.reconciling.run_updates import reconcile
from importer.uploader.stores import StoredRun

EMPTY = Entry(StoredRun("r", "1", "run", "RUNNING", 0, None, False, "", {}))


def loss(values, time=0):
    return {"loss": Series.of(list(values), list(values.values()), [time] * len(values))}


def kinds(wanted, stored, tags=None):
    return [difference.kind for difference in compare(wanted, tags or {}, stored, {}).differences]


def wanted_run(series, **changes):
    return replace(WantedRun(Content(series), "FINISHED", 9, {}, {}), **changes)


def writes(wanted, entry, history):
    return reconcile(wanted, entry, compare(wanted.content, entry.run.tags, history, {}), Record())


def written(entry, update):
    tags = {**entry.run.tags, **update.opening_tags, **update.tags, **update.closing_tags}
    return Entry(replace(entry.run, tags=tags, status=update.status or entry.run.status))


def test_nan_and_infinity_equal_what_mlflow_keeps_of_them():
    assert kinds(Content(loss({1: math.nan, 2: math.inf})), loss({1: math.nan, 2: 1.7976931348623157e308})) == []


def test_a_consoles_digits_stay_true_when_only_the_exact_source_is_left():
    exact, rounded = Content(loss({1: 1.22634, 2: 1.0})), loss({1: 1.226, 2: 1.0})

    assert kinds(exact, rounded) == [Kind.VALUE]
    assert kinds(exact, rounded, {bookkeeping.ROUNDING: bookkeeping.encode_rounding(Rounding(relative=5e-4))}) == []


def test_a_point_is_abandoned_even_before_the_next_launch_has_reached_its_step():
    assert kinds(Content(loss({1: 3.0}), abandoned=(loss({2: 2.0}),)), loss({1: 3.0, 2: 2.0})) == [Kind.ABANDONED]


@pytest.mark.parametrize(("times_logged", "expected"), [(True, [Kind.ABANDONED]), (False, [])])
def test_a_replay_of_equal_values_differs_only_by_logged_times(times_logged, expected):
    replay = Content(loss({2: 2.0}, time=60), times_logged=times_logged, abandoned=(loss({2: 2.0}),))

    assert kinds(replay, loss({2: 2.0})) == expected


def test_a_stored_step_is_never_sent_again_whatever_subset_a_crash_left():
    update = writes(wanted_run(loss({1: 3.0, 2: 2.0, 3: 1.0}, time=5)), EMPTY, loss({2: 2.0}))

    assert update.series["loss"].steps.tolist() == [1, 3]


def test_the_mark_is_cleared_first_and_set_last_and_then_nothing_is_left_to_do():
    short, long = wanted_run(loss({1: 3.0})), wanted_run(loss({1: 3.0, 2: 2.0}))
    entry = written(EMPTY, writes(short, EMPTY, {}))
    assert vouches_for_points(entry.mark, long.content)

    update = writes(long, entry, None)

    assert update.series["loss"].steps.tolist() == [2]
    assert update.opening_tags == {bookkeeping.COMPLETE: bookkeeping.INCOMPLETE}
    assert bookkeeping.mark_of(update.closing_tags).until == 2
    assert writes(long, written(entry, update), None) is None


def test_the_mark_does_not_vouch_for_points_that_were_held_back():
    run = wanted_run(loss({1: 3.0, 2: 2.0, 3: 1.0}), held_after=1)

    entry = written(EMPTY, writes(run, EMPTY, loss({3: 1.0})))

    assert not vouches_for_points(entry.mark, run.content)


def test_folding_keeps_what_was_printed_beside_a_bar():
    bar = "{0:3}%|#  | {0}/100 [00:01<00:01, 2.00it/s]".format
    text = f"\r{bar(1)}A warning\r{bar(2)}\r    \r{{'loss': 1}}\r\n\r{bar(3)}\r{bar(4)}\n"

    assert logs.fold(text) == f"A warning\n{{'loss': 1}}\n{bar(4)}\n"
