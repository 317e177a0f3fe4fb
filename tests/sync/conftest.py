import pytest

from tests.support.tracking import Tracking


@pytest.fixture
def local(sqlite_uri):
    return Tracking(sqlite_uri)


@pytest.fixture
def remote(server, experiment):
    return Tracking(server.url, experiment, server.backend_uri)


@pytest.fixture(params=["sqlite", "postgres", "server"])
def anywhere(request):
    if request.param == "server":
        return request.getfixturevalue("remote")
    return Tracking(request.getfixturevalue(f"{request.param}_uri"))


@pytest.fixture
def user(server):
    """Someone at the same server, with MLflow's own client."""
    from mlflow import MlflowClient

    return MlflowClient(server.url)


@pytest.fixture
def one_import(new_sqlite):
    """What a single import of some paths gives."""

    def meaning(*paths, **options):
        fresh = Tracking(new_sqlite())
        fresh.import_(*paths, **options)
        return fresh.meaning()

    return meaning
