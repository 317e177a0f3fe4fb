"""A good guest: what the API store does when the server is slow, busy, flaky or gone."""

import socket
import time
from email.utils import formatdate
from math import nan

import pytest

from importer.errors import StoreError, UsageError
from importer.uploader.stores import RunUpdate, count_requests
from importer.uploader.stores.api import search
from importer.uploader.stores.api import server as transport
from tests.support.gateway import LOSE_REPLY, RESET, Reply, gateway
from tests.support.runs import create_run, new_run, plain, series
from tests.support.servers import free_port


@pytest.fixture
def front(server):
    with gateway(server.url) as running:
        yield running


@pytest.fixture
def store(front, opened):
    return opened(front.url)


@pytest.fixture
def impatient(monkeypatch):
    for name in ("FIRST_PATIENCE", "PATIENCE", "TIMEOUT"):
        monkeypatch.setattr(transport, name, 0.5)


@pytest.mark.parametrize("fault", [LOSE_REPLY, RESET, Reply(500), Reply(502, forward=True)], ids=str)
def test_a_create_that_fails_on_the_way_makes_exactly_one_run(front, store, experiment, fault):
    front.plan("experiments/create", fault)
    front.plan("runs/create", fault)
    run = create_run(store, experiment)
    assert list(store.runs(store.experiment(experiment), "id")) == [run]


def test_every_write_survives_a_lost_reply(front, store, experiment):
    run = create_run(store, experiment, old="tag")
    for endpoint in ("log-batch", "log-batch", "delete-tag", "runs/update", "table.json"):
        front.plan(endpoint, LOSE_REPLY, None)
    metrics = {"loss": series([1.0, nan])}
    update = RunUpdate(
        run, params={"p": "1"}, series=metrics, artifacts={"table.json": b"{}"}, removed_tags=["old"], status="FAILED"
    )
    assert store.update([update]) == [None]
    (stored,) = store.runs(store.experiment(experiment), "id")
    assert (stored.status, "old" in stored.tags) == ("FAILED", False)
    assert plain(store.histories([run])[0]) == plain(metrics)


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_waited_out(front, store, as_date):
    front.plan("get-by-name", Reply(429, {"Retry-After": formatdate(time.time() + 2, usegmt=True) if as_date else "1"}))
    assert store.experiment("absent") is None
    refused, repeated = front.requests
    assert repeated.time - refused.time >= 0.9


def test_a_server_that_asks_for_an_hour_is_not_waited_for(front, store):
    front.plan("get-by-name", Reply(503, {"Retry-After": "3600"}))
    with pytest.raises(StoreError, match="status 503"):
        store.experiment("any")


def test_a_server_that_dies_midway_is_given_up_once_not_once_per_run(front, store, experiment, impatient):
    created = store.create_experiment(experiment)
    front.plan("", *[RESET] * 1000)
    with pytest.raises(StoreError, match="Cannot reach"):
        store.create(created, [new_run() for _ in range(500)])
    assert len(front.requests) < 60


def test_the_waits_for_a_dead_server_add_up_to_less_than_a_minute():
    assert max(transport.TIMEOUT, transport.PATIENCE + transport._LAST_TIMEOUT) < 55


def test_a_closed_port_is_named_without_the_password(opened, impatient):
    with pytest.raises(StoreError, match=r"Cannot reach http://.*127\.0\.0\.1.*Connection refused") as raised:
        opened(f"http://ada:hunter2secret@127.0.0.1:{free_port()}").experiment("any")
    assert "hunter2secret" not in str(raised.value)
    assert raised.value.exit_status == 3


def test_a_server_that_accepts_and_never_answers_is_given_up(opened, impatient):
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(StoreError, match="timed out"):
        opened(f"http://127.0.0.1:{silent.getsockname()[1]}").experiment("any")


@pytest.mark.parametrize(
    ("reply", "remedy"),
    [
        (Reply(401), "MLFLOW_TRACKING_USERNAME"),
        (Reply(403), "edit rights"),
        (Reply(403, body=b"Invalid Host header - possible DNS rebinding attack detected"), "--allowed-hosts"),
        (Reply(404, body=b"<html>Not found</html>"), "does not answer as MLflow does"),
        (Reply(200, body=b"<html>Please sign in</html>"), "does not answer as MLflow does"),
        (Reply(200, body=b'{"status": "ok"}'), "does not answer as MLflow does"),
    ],
)
def test_a_refusal_is_not_retried_and_names_its_remedy(front, store, reply, remedy):
    front.plan("", reply)
    with pytest.raises(StoreError, match=remedy):
        store.experiment("any")
    assert len(front.requests) == 1


@pytest.mark.parametrize(
    "uri", ["http://", "http://127.0.0.1:port", "htp://127.0.0.1:1", "127.0.0.1:5000", "localhost:5000", "mlflow.db"]
)
def test_a_mistyped_uri_is_a_wrong_call(opened, uri, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match="http://"):
        opened(uri)
    assert not list(tmp_path.iterdir())


def test_spaces_around_a_pasted_uri_do_no_harm(front, opened, experiment):
    assert opened(f" {front.url}\n").create_experiment(experiment).name == experiment


def test_the_forecast_of_requests_is_what_is_sent(front, store, experiment):
    update = RunUpdate(
        create_run(store, experiment),
        opening_tags={"mark": "open"},
        params={f"p{number}": "1" for number in range(101)},
        series={"a": series(range(700)), "b": series(range(700))},
        artifacts={"a.json": b"{}"},
        status="FINISHED",
        closing_tags={"mark": "done"},
    )
    front.requests.clear()
    store.update([update])
    assert len(front.requests) == count_requests(update) == 8


def test_runs_and_histories_are_read_past_their_first_page(store, experiment, monkeypatch):
    monkeypatch.setattr(search, "_RUNS_PER_PAGE", 2)
    monkeypatch.setattr(search, "_POINTS_PER_PAGE", 2)
    created = store.create_experiment(experiment)
    runs = store.create(created, [new_run() for _ in range(5)])
    store.update([RunUpdate(runs[0], series={"loss": series(range(5))})])
    assert sorted(run.id for run in store.runs(created, "id")) == sorted(run.id for run in runs)
    assert plain(store.histories(runs)[0]) == plain({"loss": series(range(5))})
