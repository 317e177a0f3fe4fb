"""PostgreSQL, through psycopg. Points travel in COPY's binary format, which numpy lays out without a Python loop."""

from __future__ import annotations

import re
import struct
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TypeAlias
from urllib.parse import quote, unquote

import numpy as np
import psycopg
from numpy.typing import NDArray
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from tenacity import Retrying, retry_if_exception, stop_before_delay, wait_random_exponential

from importer.errors import StoreError, UsageError
from importer.redaction import redact
from importer.uploader.stores import mlflow_package
from importer.uploader.stores.messages import one_line
from importer.uploader.stores.parallel import slices
from importer.uploader.stores.sql.database import POINT, Points, Result, Row, Session, marks

Connection: TypeAlias = psycopg.Connection[Row]

PATIENCE = 20.0
# Unless the URI says otherwise, a host that has gone silent is given up within a minute.
_DEFAULTS = {
    "connect_timeout": 10,
    "keepalives_idle": 15,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
    "fallback_application_name": "mlflow-backfill",
    "client_encoding": "utf8",
}
# People leave / and @ in a password unescaped. libpq would read its end as the host, and quote that in its error.
_PASSWORD = re.compile(r"^(//[^:/]*:)(?!\d+[/?].*=)(.*)@")
_SCHEMA_LOCK = int.from_bytes(b"backfill")
_ROWS_PER_STATEMENT = 1000

_COPY = "COPY metrics (step, timestamp, value, is_nan, run_uuid, key) FROM STDIN (FORMAT BINARY)"
_COPY_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
_COPY_TRAILER = b"\xff\xff"


class Postgres:
    connections = 4

    def __init__(self, uri: str, read_only: bool) -> None:
        address = _PASSWORD.sub(lambda found: f"{found[1]}{quote(unquote(found[2]), safe='')}@", uri.partition(":")[2])
        self.uri = f"postgresql+psycopg:{address}"
        self.name = redact(f"postgresql:{address}")
        self.artifact_root = str(Path("mlruns").absolute())
        try:
            self._conninfo = make_conninfo(**{**_DEFAULTS, **conninfo_to_dict(f"postgresql:{address}")})  # type: ignore[arg-type]
        except psycopg.Error:
            # libpq's own message quotes the part that it cannot read, which may be the password.
            raise UsageError(
                f"Cannot read {self.name}: write postgresql://user:password@host/database, with odd characters as %XX"
            ) from None
        self._read_only = read_only
        self._idle: list[Connection] = []
        self._reached = False
        self._closed = threading.Event()

    def revision(self) -> str | None:
        return self.read(_revision)

    def create_schema(self) -> None:
        def create(session: Session) -> None:
            session.query("SELECT pg_advisory_xact_lock(?)", [_SCHEMA_LOCK])
            if _revision(session) is None:
                mlflow_package.create_schema(self.uri, self.artifact_root)

        self.write(create)

    def read(self, work: Callable[[Session], Result]) -> Result:
        return self.write(work)

    def write(self, work: Callable[[Session], Result]) -> Result:
        retrying = Retrying(
            retry=retry_if_exception(self._is_transient),
            wait=wait_random_exponential(0.2, max=5),
            stop=stop_before_delay(PATIENCE),
            sleep=self._pause,
            reraise=True,
        )
        try:
            return retrying(lambda: self._transact(work))
        except psycopg.Error as error:
            cause = one_line(error)
            raise StoreError(f"Cannot use {self.name} ({cause}): {_remedy(error)}") from error

    def close(self) -> None:
        self._closed.set()
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _transact(self, work: Callable[[Session], Result]) -> Result:
        try:
            connection = self._idle.pop()
        except IndexError:
            # Prepared statements would not survive a pooler such as PgBouncer.
            connection = psycopg.connect(self._conninfo, autocommit=True, prepare_threshold=None)
            connection.read_only = self._read_only
            self._reached = True
        try:
            with connection.transaction():
                result = work(_Session(connection))
        except BaseException:
            connection.close()
            raise
        self._idle.append(connection)
        if self._closed.is_set():
            self.close()
        return result

    def _is_transient(self, error: BaseException) -> bool:
        """Lost connections, restarts and deadlocks. A first connection that fails is a wrong address or login."""
        passing = isinstance(error, psycopg.OperationalError) and not isinstance(error, psycopg.errors.DiskFull)
        return passing and self._reached and not self._closed.is_set()

    def _pause(self, seconds: float) -> None:
        self._closed.wait(seconds)


def _remedy(error: psycopg.Error) -> str:
    if isinstance(error, psycopg.errors.DiskFull):
        return "free some space on the database's disk, then run again"
    if isinstance(error, psycopg.OperationalError):
        return "check that the database is up, and the URI's host, name and login"
    return "check that this login may read and write MLflow's tables"


def _revision(session: Session) -> str | None:
    if session.query("SELECT to_regclass('alembic_version')") == [(None,)]:
        return None
    return ",".join(revision for (revision,) in session.query("SELECT version_num FROM alembic_version")) or None


class _Session:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        cursor = psycopg.RawCursor(self._connection).execute(_numbered(sql), parameters, binary=True)
        return cursor.fetchall() if cursor.description else []

    def execute(self, sql: str, rows: Sequence[Row]) -> None:
        if rows:
            psycopg.RawCursor(self._connection).executemany(_numbered(sql), rows)

    def insert(self, into: str, rows: Sequence[Row], on_conflict: str = "DO NOTHING") -> None:
        for some in slices(rows, _ROWS_PER_STATEMENT):
            values = ",".join([marks(len(some[0]))] * len(some))
            self.query(f"INSERT INTO {into} VALUES {values} ON CONFLICT {on_conflict}", list(chain(*some)))

    def insert_points(self, batch: Sequence[Points]) -> None:
        try:
            with self._connection.transaction():
                self._copy(_COPY, batch)
        except psycopg.errors.UniqueViolation:  # Some are stored already, and COPY cannot skip them.
            self.query("CREATE TEMPORARY TABLE new_metrics (LIKE metrics) ON COMMIT DROP")
            self._copy(_COPY.replace("metrics", "new_metrics"), batch)
            self.query("INSERT INTO metrics SELECT * FROM new_metrics ON CONFLICT DO NOTHING")

    def history(self, run_id: str) -> dict[str, NDArray[np.void]]:
        rows = self.query(
            "SELECT key, string_agg(int8send(step) || int8send(timestamp) || float8send(value) || boolsend(is_nan), '')"
            " FROM metrics WHERE run_uuid = ? GROUP BY key",
            [run_id],
        )
        return {key: np.frombuffer(packed, POINT) for key, packed in rows}

    def _copy(self, statement: str, batch: Sequence[Points]) -> None:
        with self._connection.cursor().copy(statement.encode()) as copy:
            copy.write(b"".join([_COPY_HEADER, *map(_copy_rows, batch), _COPY_TRAILER]))


def _numbered(sql: str) -> bytes:
    first, *rest = sql.split("?")
    return "".join([first, *(f"${number}{part}" for number, part in enumerate(rest, 1))]).encode()


def _copy_rows(points: Points) -> bytes:
    """Each row is its count of fields, then each field's length and bytes. One row is repeated, then filled in."""
    row = struct.pack(">hiqiqidi?", 6, 8, 0, 8, 0, 8, 0.0, 1, False)
    for text in (points.run_id.encode(), points.key.encode()):
        row += struct.pack(">i", len(text)) + text
    rows = bytearray(row) * len(points.steps)
    columns = (points.steps, points.times, points.values, points.is_nan)
    for column, offset, kind in zip(columns, (6, 18, 30, 42), (">i8", ">i8", ">f8", "?"), strict=True):
        np.ndarray(len(column), kind, rows, offset, (len(row),))[:] = column
    return bytes(rows)
