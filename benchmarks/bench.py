"""What every part works with: scratch folders, fresh stores, and the table's rows."""

import compileall
import hashlib
import os
import shutil
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import sqlalchemy

import importer
from benchmarks.measure import Measure, measure
from tests.support import servers

EXPERIMENT = "benchmark"


@dataclass(frozen=True)
class Row:
    HEADER = "| Work | Time | CPU | Memory | Compared with | Result | Target |\n|---|---|---|---|---|---|---|"

    work: str
    ours: Measure
    other: str = ""
    result: str = ""
    target: str = ""
    met: bool | None = None

    def __str__(self):
        target = f"{self.target}: {'met' if self.met else 'MISSED'}" if self.target else ""
        memory = f"{self.ours.megabytes:.0f} MB" if self.ours.megabytes else ""
        times = f"{self.ours.seconds:.2f} s | {self.ours.cpu_seconds:.1f} s"
        return f"| {self.work} | {times} | {memory} | {self.other} | {self.result} | {target} |"


def faster(work, ours, name, other, at_least=None):
    ratio = other.seconds / ours.seconds
    target, met = (f"{at_least:g}x", ratio >= at_least) if at_least else ("", None)
    return Row(work, ours, f"{name}: {other.seconds:.2f} s", f"{ratio:.1f}x as fast", target, met)


class Bench:
    def __init__(self, scale, root, servers_stack):
        self.scale = scale
        self._root = root
        self._servers = servers_stack
        self._environment = {name: value for name, value in os.environ.items() if not name.startswith("MLFLOW_")}
        self._environment |= servers.QUIET | {"XDG_CACHE_HOME": str(root / "part/cache")}
        self.tidy()

    def tidy(self):
        shutil.rmtree(self._root / "part", ignore_errors=True)
        (self._root / "part").mkdir()

    def forget(self):
        """Drop the importer's cache, so that the next command reads every file."""
        shutil.rmtree(self._environment["XDG_CACHE_HOME"], ignore_errors=True)

    def sized(self, size):
        return max(1, round(size * self.scale))

    def folder(self):
        return Path(tempfile.mkdtemp(dir=self._root / "part"))

    def sqlite(self):
        return f"sqlite:///{shutil.copy(self._template, self.folder())}"

    def postgres(self):
        uri = self._cluster.database()
        self._cluster.execute("CHECKPOINT")  # So that no contender pays for what the one before it wrote.
        return uri

    def server(self):
        """A server with two workers, on a fresh PostgreSQL database."""
        return servers.mlflow_server(self.folder(), self.postgres(), workers=2)

    def run(self, *commands):
        return measure(*commands, folder=self._root / "part", environment=self._environment)

    def python(self, *arguments):
        return self.run([sys.executable, *arguments])

    def ours(self, verb, *arguments, uri=None):
        return self.run(self.command(verb, *arguments, uri=uri))

    def command(self, verb, *arguments, uri=None):
        store = ["--tracking-uri", uri, "--experiment", EXPERIMENT] if uri else []
        return [Path(sys.executable).with_name("mlflow-backfill"), verb, *arguments, *store]

    def first_import(self, archive, uri, *options):
        self.forget()
        return self.ours("import", archive, *options, uri=uri)

    def first_inspection(self, archive, *options):
        self.forget()
        return self.ours("inspect", archive, *options)

    @staticmethod
    def best(run, *arguments):
        """Short commands are noisy, so each gets three tries."""
        return min((run(*arguments) for _ in range(3)), key=lambda measured: measured.seconds)

    def loop(self, archive, uri, threads=1):
        return self.python(Path(__file__).with_name("loop.py"), archive, uri, EXPERIMENT, threads)

    @cached_property
    def _template(self):
        servers.migrate(f"sqlite:///{self._root}/mlflow.db", self._root)
        return self._root / "mlflow.db"

    @cached_property
    def _cluster(self):
        return self._servers.enter_context(servers.postgres_server(durable=True))


@contextmanager
def open_bench(scale):
    compileall.compile_dir(Path(importer.__file__).parent, quiet=1)  # As pip has done for MLflow.
    with tempfile.TemporaryDirectory(prefix="backfill-benchmark-") as root, ExitStack() as stack:
        yield Bench(scale, Path(root), stack)


def query(uri, sql):
    engine = sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool)
    with engine.connect() as connection:
        yield from connection.execute(sqlalchemy.text(sql).execution_options(yield_per=50_000))


def require_points(uri, count):
    ((stored,),) = query(uri, "SELECT count(*) FROM metrics")
    if stored != count:
        raise SystemExit(f"{uri} holds {stored} points, not {count}")


def require_same_points(count, *uris):
    """Every run name, key, step and value, read without the importer's help."""
    sql = "SELECT name, key, step, value FROM metrics JOIN runs USING (run_uuid) ORDER BY name, key, step"
    digests = set()
    for uri in uris:
        require_points(uri, count)
        digest = hashlib.sha256()
        for name, key, step, value in query(uri, sql):
            digest.update(f"{name} {key} {step} {value!r}\n".encode())
        digests.add(digest.digest())
    if len(digests) > 1:
        raise SystemExit(f"These hold different points: {uris}")
