"""SQLite, through the standard library. The file's journal mode and durability are left as they are."""

from __future__ import annotations

import sqlite3
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from importer.errors import StoreError, UsageError
from importer.uploader.stores import mlflow_package
from importer.uploader.stores.sql.database import POINT, Points, Result, Row, Session, marks

LOCK_PATIENCE = 30.0
_LOCK_WAIT = 0.25  # In one call to SQLite, during which Ctrl-C goes unheard.
_ROWS_PER_STATEMENT = 250  # Many rows a statement spare the per-row calls, and free other threads for longer.
_CACHE_KIB = 128 * 1024  # Holds a whole transaction, so that readers are shut out only while it commits.

# A waiting writer polls ten times a second, so transactions that follow each other closely would starve it.
_LONGEST_TURN = 3.0
_PAUSE = 0.11

_REMEDIES = {
    sqlite3.SQLITE_BUSY: "let the program that holds it finish, then run again",
    sqlite3.SQLITE_FULL: "free some disk space, then run again",
    sqlite3.SQLITE_IOERR: "check the disk and its free space, then run again",
    sqlite3.SQLITE_READONLY: "grant write access to the file and its folder",
    sqlite3.SQLITE_CANTOPEN: "check the path, and your access to the file and its folder",
    sqlite3.SQLITE_NOTADB: "give --tracking-uri the path of an MLflow database",
    sqlite3.SQLITE_CORRUPT: "restore it from a backup",
}


class Sqlite:
    connections = 1

    def __init__(self, uri: str, read_only: bool) -> None:
        _, slashes, path = uri.partition(":///")
        path = unquote(path.partition("?")[0]).removeprefix("file:")
        if not slashes or path == ":memory:" or Path(path).is_dir():
            raise UsageError(f"{uri} names no file: write sqlite:///relative/path.db or sqlite:////absolute/path.db")
        self._path = Path(path).absolute()
        self._read_only = read_only
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.Lock()
        self._turn_began = self._last_commit = 0.0
        self.uri = uri
        self.name = str(self._path)
        self.artifact_root = str(self._path.parent / "mlruns")

    def revision(self) -> str | None:
        with self._explained():
            return self.read(_revision) if self._path.exists() else None

    def create_schema(self) -> None:
        """MLflow migrates in many transactions. It does so in a scratch file, which is copied in one."""
        with self._explained(), tempfile.TemporaryDirectory() as scratch:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            mlflow_package.create_schema(f"sqlite:///{scratch}/new.db", self.artifact_root)
            with closing(sqlite3.connect(f"{scratch}/new.db")) as migrated:
                _begin, *statements, _commit = migrated.iterdump()

        def copy(session: Session) -> None:
            if _revision(session) is None:
                for statement in statements:
                    session.query(statement)

        self.write(copy)

    def read(self, work: Callable[[Session], Result]) -> Result:
        with self._lock, self._explained():
            return _once_unlocked(lambda: work(_Session(self._connect())))

    def write(self, work: Callable[[Session], Result]) -> Result:
        with self._lock, self._explained():
            self._let_others_write()
            connection = _once_unlocked(self._connect)
            try:
                _once_unlocked(lambda: connection.execute("BEGIN IMMEDIATE"))
                result = work(_Session(connection))
                _once_unlocked(connection.commit)
            finally:
                connection.rollback()
            self._last_commit = time.monotonic()
            return result

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            # Even a reader opens the file for writing: it may have to roll back what a killed writer left.
            connection = sqlite3.connect(
                self._path, _LOCK_WAIT, isolation_level=None, check_same_thread=False, cached_statements=1024
            )
            connection.executescript(
                f"PRAGMA cache_size = -{_CACHE_KIB}; PRAGMA temp_store = MEMORY; PRAGMA query_only = {self._read_only}"
            )
            self._connection = connection
        return self._connection

    def _let_others_write(self) -> None:
        now = time.monotonic()
        idle = now - self._last_commit
        if idle >= _PAUSE or now - self._turn_began > _LONGEST_TURN:
            time.sleep(max(0.0, _PAUSE - idle))
            self._turn_began = time.monotonic()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            remedy = _REMEDIES.get(_code(error), "check that it is MLflow's database")
            raise StoreError(f"Cannot use {self.name} ({error}): {remedy}") from error
        except OSError as error:
            raise StoreError(f"Cannot use {self.name} ({error.strerror}): check the path and your access") from error


def _once_unlocked(call: Callable[[], Result]) -> Result:
    deadline = time.monotonic() + LOCK_PATIENCE
    while True:
        try:
            return call()
        except sqlite3.OperationalError as error:
            if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _revision(session: Session) -> str | None:
    if not session.query("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'"):
        return None
    return ",".join(revision for (revision,) in session.query("SELECT version_num FROM alembic_version"))


class _Session:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        return self._connection.execute(sql, parameters).fetchall()

    def execute(self, sql: str, rows: Sequence[Row]) -> None:
        self._connection.executemany(sql, rows)

    def insert(self, into: str, rows: Sequence[Row], on_conflict: str = "DO NOTHING") -> None:
        if rows:
            self.execute(f"INSERT INTO {into} VALUES {marks(len(rows[0]))} ON CONFLICT {on_conflict}", rows)

    def insert_points(self, batch: Sequence[Points]) -> None:
        for points in batch:
            cells: list[object] = [None] * (4 * len(points.steps))
            cells[0::4], cells[1::4] = points.steps.tolist(), points.times.tolist()
            cells[2::4], cells[3::4] = points.values.tolist(), points.is_nan.view(np.uint8).tolist()
            for start in range(0, len(cells), 4 * _ROWS_PER_STATEMENT):
                part = cells[start : start + 4 * _ROWS_PER_STATEMENT]
                self._connection.execute(_insert_points(len(part) // 4), [points.run_id, points.key, *part])

    def history(self, run_id: str) -> dict[str, NDArray[np.void]]:
        # Asked for one key, SQLite would go by the primary key, and so through that key's points of every run.
        sql = "SELECT key, step, timestamp, value, is_nan FROM metrics WHERE run_uuid = ? ORDER BY key"
        by_key = groupby(self._connection.execute(sql, [run_id]), itemgetter(0))
        return {key: np.fromiter(map(itemgetter(1, 2, 3, 4), rows), POINT) for key, rows in by_key}


@cache
def _insert_points(count: int) -> str:
    rows = ",".join([marks(4)] * count)
    return (
        "INSERT OR IGNORE INTO metrics (run_uuid, key, step, timestamp, value, is_nan) "
        f"SELECT ?, ?, * FROM (VALUES {rows})"
    )
