"""Stores for every test. Servers start when first asked for, and last for the session."""

import os
import shutil
import uuid

import pytest

from tests.support import servers

for _name in [name for name in os.environ if name.startswith("MLFLOW_")]:
    del os.environ[_name]  # A developer's own tracking server and login must never be reached.
os.environ.update(servers.QUIET)


@pytest.fixture(scope="session", autouse=True)
def _session_cache(tmp_path_factory):
    """Keeps fixtures of a wider scope than one test out of the developer's cache."""
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def cache_home(tmp_path_factory, monkeypatch):
    """This test's XDG_CACHE_HOME. It lies outside `tmp_path`, which tests import as an archive."""
    folder = tmp_path_factory.getbasetemp() / "caches" / uuid.uuid4().hex
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder))
    return folder


@pytest.fixture
def experiment():
    """A name that no other test uses on the shared server."""
    return f"test-{uuid.uuid4().hex[:12]}"


@pytest.fixture(scope="session")
def new_sqlite(tmp_path_factory):
    """Call it for the URI of a new SQLite store, with its schema, in a folder of its own."""
    template = tmp_path_factory.mktemp("template") / "mlflow.db"
    servers.migrate(f"sqlite:///{template}", template.parent)
    return lambda: f"sqlite:///{shutil.copy(template, tmp_path_factory.mktemp('store'))}"


@pytest.fixture
def sqlite_uri(new_sqlite):
    return new_sqlite()


@pytest.fixture(scope="session")
def postgres():
    with servers.postgres_server() as cluster:
        yield cluster


@pytest.fixture
def postgres_uri(postgres, tmp_path_factory, monkeypatch):
    """A new PostgreSQL store. Its artifacts go under the working directory, so that moves too."""
    monkeypatch.chdir(tmp_path_factory.mktemp("store"))
    return postgres.database()


@pytest.fixture(scope="session")
def server(tmp_path_factory, new_sqlite):
    with servers.mlflow_server(tmp_path_factory.mktemp("server"), new_sqlite()) as running:
        yield running


@pytest.fixture
def server_uri(server):
    return server.url


@pytest.fixture(params=["sqlite", "postgres", "server"])
def tracking_uri(request):
    """Each kind of store in turn. Use it with `experiment`."""
    return request.getfixturevalue(f"{request.param}_uri")
