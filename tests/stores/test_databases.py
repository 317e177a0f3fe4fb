"""Opening a database, sharing it with others, and the ways in which it can fail."""

import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from mlflow import MlflowClient

from importer.errors import StoreError, UsageError
from importer.uploader.stores import RunUpdate, opening
from importer.uploader.stores.sql import sqlite
from importer.uploader.stores.sql import store as sql_store
from tests.support.runs import create_run, new_run, series
from tests.support.servers import free_port


def path_of(uri):
    return Path(uri.removeprefix("sqlite:///"))


def run_sql(uri, sql):
    with closing(sqlite3.connect(path_of(uri), isolation_level=None)) as database:
        return database.execute(sql).fetchall()


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_importers_that_meet_at_an_empty_database_make_one_store_that_mlflow_opens(
    kind, postgres, opened, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    uri = f"sqlite:///{tmp_path}/new folder/mlflow.db" if kind == "sqlite" else postgres.empty_database()
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: create_run(opened(uri), "shared"), range(2)))
    assert {run.info.run_id for run in MlflowClient(uri).search_runs([runs[0].experiment_id])} == {r.id for r in runs}


def test_reading_a_missing_database_finds_nothing_and_creates_nothing(opened, tmp_path):
    store = opened(f"sqlite:///{tmp_path}/mlflow.db", read_only=True)
    assert (store.experiment("any"), store.experiments(), list(store.foreign_runs("a", "b"))) == (None, [], [])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kind", ["sqlite_uri", "postgres_uri"])
def test_a_store_opened_for_reading_cannot_write(kind, request, opened):
    with pytest.raises(StoreError, match="only"):
        opened(request.getfixturevalue(kind), read_only=True).create_experiment("any")


@pytest.mark.parametrize("scheme", ["postgresql", "postgres", "postgresql+psycopg2", "postgresql+pg8000"])
def test_every_spelling_of_the_driver_opens_postgres(scheme, postgres_uri, opened):
    assert opened(postgres_uri.replace("postgresql+psycopg", scheme)).experiment("Default").id == "0"


def test_a_relative_sqlite_path_keeps_its_artifacts_beside_it(sqlite_uri, opened, monkeypatch):
    folder = path_of(sqlite_uri).parent
    monkeypatch.chdir(folder.parent)
    run = create_run(opened(f"sqlite+pysqlite:///{folder.name}/mlflow.db?timeout=5"), "any")
    assert run.artifact_uri == f"{folder}/mlruns/1/{run.id}/artifacts"


def test_a_schema_of_another_version_is_neither_written_nor_migrated(sqlite_uri, opened):
    run_sql(sqlite_uri, "UPDATE alembic_version SET version_num = 'bd07f7e963c5'")
    run_sql(sqlite_uri, "DROP TABLE workspaces")
    before = path_of(sqlite_uri).read_bytes()
    with pytest.raises(StoreError, match=r"another version.*URL of the MLflow server"):
        opened(sqlite_uri)
    assert path_of(sqlite_uri).read_bytes() == before


def test_a_file_that_is_no_database_is_named_and_left_alone(opened, tmp_path):
    (tmp_path / "notes.txt").write_text("not a database, but precious\n" * 10)
    with pytest.raises(StoreError, match=r"notes\.txt.*path of an MLflow database"):
        opened(f"sqlite:///{tmp_path}/notes.txt")
    assert (tmp_path / "notes.txt").read_text().count("precious") == 10


def test_a_folder_in_place_of_the_file_is_a_wrong_call(opened, tmp_path):
    with pytest.raises(UsageError, match="names no file"):
        opened(f"sqlite:///{tmp_path}")


def test_a_commit_waits_for_a_slow_reader(sqlite_uri, opened):
    store = opened(sqlite_uri)
    with closing(sqlite3.connect(path_of(sqlite_uri), check_same_thread=False)) as other:
        other.executescript("BEGIN; SELECT * FROM runs")
        threading.Timer(0.6, other.rollback).start()
        assert store.create_experiment("any").name == "any"


def test_a_locked_file_is_named_and_works_once_it_is_free(sqlite_uri, opened, monkeypatch):
    monkeypatch.setattr(sqlite, "LOCK_PATIENCE", 0.05)
    store = opened(sqlite_uri)
    with closing(sqlite3.connect(path_of(sqlite_uri))) as other:
        other.execute("BEGIN EXCLUSIVE")
        with pytest.raises(StoreError, match=r"mlflow\.db.*locked.*run again"):
            store.create_experiment("any")
    assert store.create_experiment("any").name == "any"


def test_a_full_disk_is_named_and_the_next_run_completes_the_work(sqlite_uri, opened):
    store = opened(sqlite_uri)
    run = create_run(store, "any")
    update = RunUpdate(run, series={"loss": series(range(20_000))}, closing_tags={"done": "1"})
    store._database.read(lambda session: session.query("PRAGMA max_page_count = 1"))  # No page beyond those it has.
    with pytest.raises(StoreError, match="free some disk space"):
        store.update([update])
    store = opened(sqlite_uri)
    assert list(store.runs(store.experiment("any"), "done")) == []
    assert store.update([update]) == [None]
    assert len(store.histories([run])[0]["loss"]) == 20_000


@pytest.mark.parametrize("kind", ["sqlite_uri", "postgres_uri"])
def test_points_go_in_short_transactions_between_which_mlflow_can_write(kind, request, opened, monkeypatch):
    uri = request.getfixturevalue(kind)
    store, client = opened(uri), MlflowClient(uri)
    run = create_run(store, "any")
    seen, in_turn = [], threading.Lock()

    def meanwhile(points):
        with in_turn:
            client.set_tag(run.id, "note", "from a user")
            seen.append(len(client.get_metric_history(run.id, "loss")))

    monkeypatch.setattr(sql_store, "_POINTS_IN_FLIGHT", 8)
    monkeypatch.setattr(store._throttle, "wait", meanwhile)
    store.update([RunUpdate(run, series={"loss": series(range(30))})])
    assert 0 < seen[-1] < 30
    assert client.get_run(run.id).data.metrics == {"loss": 29}


def test_reading_a_history_passes_over_no_points_of_other_runs(sqlite_uri, opened):
    store = opened(sqlite_uri)
    short, long = create_run(store, "any"), create_run(store, "any")
    store.update([RunUpdate(short, series={"loss": series([1])}), RunUpdate(long, series={"loss": series(range(999))})])
    instructions = []
    store._database._connection.set_progress_handler(lambda: instructions.append(None), 1)
    assert len(store.histories([short])[0]["loss"]) == 1
    assert len(instructions) < 999


def test_sqlite_keeps_its_journal_mode(sqlite_uri, opened):
    create_run(opened(sqlite_uri), "any")
    assert run_sql(sqlite_uri, "PRAGMA journal_mode") == [("delete",)]


def test_a_dropped_postgres_connection_is_made_again(postgres, postgres_uri, opened):
    store = opened(postgres_uri)
    created = store.create_experiment("any")
    name = postgres_uri.rpartition("/")[2]
    postgres.execute(f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'")
    assert store.create(created, [new_run()]) == list(store.runs(created, "id"))


@pytest.mark.parametrize("password", ["hunter", "hunter/hunter", "a@hunter", "hunter%", "hunter?#", "12/hunter"])
def test_an_unreachable_postgres_is_named_without_its_password(opened, password):
    with pytest.raises(StoreError, match=r"Connection refused.*check that the database is up") as raised:
        opened(f"postgresql://ada:{password}@127.0.0.1:{free_port()}/mlflow")
    assert "hunter" not in str(raised.value)


def test_closing_a_store_ends_the_wait_of_throttled_points(postgres_uri, opened):
    store = opened(postgres_uri, max_rate=0.001)
    update = RunUpdate(create_run(store, "any"), series={"loss": series([1, 2])})
    threading.Timer(0.1, store.close).start()
    with pytest.raises(StoreError, match="closed"):
        store.update([update])


def test_artifacts_that_only_a_server_can_take_name_the_option_for_it(server, opened, experiment):
    opened(server.url).create_experiment(experiment)
    store = opened(server.backend_uri)
    with pytest.raises(StoreError, match="--backend-store-uri"):
        store.update([RunUpdate(create_run(store, experiment), artifacts={"a.json": b"{}"})])


class TestBackendStoreUri:
    def test_another_database_is_refused(self, server, sqlite_uri, opened, experiment):
        with pytest.raises(UsageError, match="is not the database of the tracking server"):
            create_run(opened(server.url, backend_store_uri=sqlite_uri), experiment)
        assert run_sql(sqlite_uri, "SELECT * FROM runs") == []

    def test_so_is_a_copy_of_the_right_one(self, server, opened, experiment, tmp_path):
        opened(server.url).create_experiment(experiment)
        copy = f"sqlite:///{shutil.copy(path_of(server.backend_uri), tmp_path)}"
        before = [run_sql(copy, f"SELECT * FROM {table}") for table in ("runs", "experiment_tags")]
        with pytest.raises(UsageError, match="is not the database of the tracking server"):
            create_run(opened(server.url, backend_store_uri=copy), experiment)
        assert [run_sql(copy, f"SELECT * FROM {table}") for table in ("runs", "experiment_tags")] == before

    def test_an_empty_one_gets_no_schema(self, server, opened, tmp_path):
        with pytest.raises(UsageError, match="holds no MLflow store"):
            opened(server.url, backend_store_uri=f"sqlite:///{tmp_path}/mlflow.db")
        assert not list(tmp_path.iterdir())

    def test_an_untested_schema_is_left_to_the_server(self, server, sqlite_uri, opened, experiment, monkeypatch):
        monkeypatch.setattr(opening, "TESTED_REVISIONS", {})
        run = create_run(opened(server.url, backend_store_uri=sqlite_uri), experiment)
        assert MlflowClient(server.url).get_run(run.id).info.run_name == run.name

    def test_it_needs_a_server(self, sqlite_uri, opened):
        with pytest.raises(UsageError, match="needs the server's URL"):
            opened(sqlite_uri, backend_store_uri=sqlite_uri)
