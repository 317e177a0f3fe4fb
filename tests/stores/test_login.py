"""MLflow's usual ways to authenticate."""

import ssl
import subprocess
import sys

import pytest
import trustme
from mlflow import MlflowClient

from importer.errors import StoreError
from importer.uploader.stores import RunUpdate
from tests.support.gateway import LOSE_REPLY, gateway
from tests.support.runs import create_run, series
from tests.support.servers import mlflow_server

PASSWORD = "correct horse@battery"


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, new_sqlite):
    secrets = {"MLFLOW_FLASK_SERVER_SECRET_KEY": "for a test", "MLFLOW_AUTH_ADMIN_PASSWORD": PASSWORD}
    folder = tmp_path_factory.mktemp("guarded")
    with mlflow_server(folder, new_sqlite(), "--app-name", "basic-auth", environment=secrets) as server:
        yield server


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    return tmp_path


def test_basic_auth_admits_the_right_password_only(guarded, opened, monkeypatch, experiment):
    monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "admin")
    monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", "wrong")
    with pytest.raises(StoreError, match="refused our login"):
        opened(guarded.url).experiment(experiment)

    monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", PASSWORD)
    store = opened(guarded.url)
    run = create_run(store, experiment)
    assert store.update([RunUpdate(run, series={"loss": series([1, 2])}, artifacts={"a.json": b"{}"})]) == [None]
    assert len(store.histories([run])[0]["loss"]) == 2
    assert list(store.foreign_runs("output_dir", "id")) == []


def test_the_password_may_stand_in_the_uri(guarded, opened):
    uri = guarded.url.replace("//", "//admin:correct%20horse%40battery@")
    assert opened(uri).experiment("Default").id == "0"


@pytest.mark.parametrize(
    ("settings", "saved"),
    [
        ({"MLFLOW_TRACKING_TOKEN": "t0ken"}, False),
        ({"MLFLOW_TRACKING_TOKEN": "t0ken", "MLFLOW_TRACKING_USERNAME": "é", "MLFLOW_TRACKING_PASSWORD": "密"}, False),
        ({"MLFLOW_TRACKING_TOKEN": "t0ken", "MLFLOW_TRACKING_USERNAME": "no password"}, False),
        ({}, True),
        ({"MLFLOW_TRACKING_PASSWORD": "newer"}, True),
    ],
)
def test_we_present_what_mlflows_client_presents(server, opened, monkeypatch, home, settings, saved):
    for setting in settings.items():
        monkeypatch.setenv(*setting)
    if saved:
        (home / ".mlflow").mkdir()
        (home / ".mlflow/credentials").write_text("[mlflow]\nmlflow_tracking_username=a\nmlflow_tracking_password=b\n")
    with gateway(server.url) as front:
        opened(front.url).experiment("Default")
        MlflowClient(front.url).get_experiment_by_name("Default")
    assert front.requests[0].headers["Authorization"] == front.requests[-1].headers["Authorization"]


def test_an_auth_plugin_signs_each_request_and_adds_no_retries_of_its_own(server, opened, monkeypatch, experiment):
    def sign(request):
        request.headers["Authorization"] = "Signed"
        return request

    monkeypatch.setenv("MLFLOW_TRACKING_AUTH", "in-house")
    monkeypatch.setattr("mlflow.tracking.request_auth.registry.fetch_auth", {"in-house": sign}.get)
    with gateway(server.url) as front:
        front.plan("runs/create", LOSE_REPLY)
        store = opened(front.url)
        run = create_run(store, experiment)
        assert list(store.runs(store.experiment(experiment), "id")) == [run]
    assert {request.headers["Authorization"] for request in front.requests} == {"Signed"}


def test_a_private_certificate_is_refused_until_its_authority_is_named(server, opened, monkeypatch, home):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(home / "authority.pem")
    with gateway(server.url, tls) as front:
        with pytest.raises(StoreError, match="MLFLOW_TRACKING_SERVER_CERT_PATH"):
            opened(front.url).experiment("Default")
        monkeypatch.setenv("MLFLOW_TRACKING_SERVER_CERT_PATH", str(home / "authority.pem"))
        assert opened(front.url).experiment("Default").id == "0"


def test_no_store_on_a_tested_schema_imports_mlflow(tracking_uri, experiment):
    code = f"""
import sys
from importer.uploader.stores import NewRun, RunUpdate, open_store
store = open_store({tracking_uri!r})
(run,) = store.create(store.create_experiment({experiment!r}), [NewRun("run", 0, {{"id": "1"}}, "id")])
print(store.update([RunUpdate(run, artifacts={{"a.json": b"1"}})]))
print({{"mlflow", "pandas", "sqlalchemy"}} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[None]\nset()\n"
