"""The parts that have a target. Each yields rows of the table."""

import re
import shutil

from benchmarks import archives
from benchmarks.bench import Row, faster, require_points, require_same_points

LONG, SHORT = 20_000, 300  # Points in a training.
GIGABYTE = 10**9
_STATS_OF_THE_ROOT = 4

_REGEX_SCAN = """
import re, sys
with open(sys.argv[1], encoding="utf-8", newline="\\n") as log:
    pattern = re.compile(r"'loss': ([-+.e0-9]+)")
    print(sum(1 for line in log if pattern.search(line)))
"""


def sqlite(bench):
    """100 long trainings into SQLite, beside the loop"""
    yield _beside_the_loop(bench, 100, LONG, "SQLite", bench.sqlite, 10)


def many(bench):
    """2,000 short trainings into SQLite, beside the loop"""
    yield _beside_the_loop(bench, 2000, SHORT, "SQLite", bench.sqlite, 8)


def postgres(bench):
    """100 long trainings into PostgreSQL, beside the loop"""
    yield _beside_the_loop(bench, 100, LONG, "PostgreSQL", bench.postgres, 6)


def _beside_the_loop(bench, number, points, kind, new_store, target):
    number = bench.sized(number)
    archive = archives.trainings(bench.folder(), number, points)
    ours = bench.first_import(archive, our_store := new_store())
    loop = bench.loop(archive, its_store := new_store())
    require_same_points(number * points, our_store, its_store)
    return faster(f"{number:,} trainings of {points:,} points, {kind}", ours, "the loop", loop, target)


def http(bench):
    """20 long trainings through a server, beside the loop on one thread and on four"""
    number = bench.sized(20)
    archive = archives.trainings(bench.folder(), number, LONG)
    contenders = (
        lambda server: bench.first_import(archive, server.url),
        lambda server: bench.first_import(archive, server.url, "--backend-store-uri", server.backend_uri),
        lambda server: bench.loop(archive, server.url),
        lambda server: bench.loop(archive, server.url, threads=4),
    )
    results, databases = [], []
    for contender in contenders:
        with bench.server() as server:
            results.append(contender(server))
            databases.append(server.backend_uri)
    require_same_points(number * LONG, *databases)
    ours, paired, loop, threaded = results
    yield faster(f"{number:,} trainings of {LONG:,} points, HTTP", ours, "the loop", loop, 1.8)
    yield faster("The same", ours, "the loop on four threads", threaded, 1)
    yield faster("The same with `--backend-store-uri`", paired, "the loop", loop)


def idle(bench):
    """a sync of 10,000 unchanged trainings, and its calls to the file system"""
    number = bench.sized(10_000)
    archive, uri = archives.trainings(bench.folder(), number, 40), bench.sqlite()
    sync = bench.command("sync", archive, uri=uri)
    bench.run(sync)
    require_points(uri, number * 40)
    ours, other = bench.best(bench.run, sync), bench.best(bench.python, "-c", "import mlflow")
    yield faster(f"`sync` of {number:,} unchanged trainings", ours, "`import mlflow`", other, 1)
    if shutil.which("strace"):
        yield from _calls_to_the_file_system(bench, sync, archive, ours, files=number)
    archives.trainings(archive, 1, 40, first=number)
    yield Row("The same with one new training", bench.run(sync))


def _calls_to_the_file_system(bench, sync, archive, ours, files):
    trace = bench.folder() / "trace"
    strace = ["strace", "--seccomp-bpf", "-fyqq", "-e", "trace=%file", "-o", trace]
    bench.run([*strace, *sync])
    calls = [line for line in trace.read_text().splitlines() if str(archive) in line and "AT_EMPTY_PATH" not in line]
    stats = sum("stat" in line.partition("(")[0] for line in calls)
    opened = [line for line in calls if "open" in line.partition("(")[0]]
    folders = sum("O_DIRECTORY" in line for line in opened)
    counts = f"{stats:,} `stat`, {folders:,} folders listed, {len(opened) - folders:,} files opened"
    met = len(opened) == folders and stats <= files + _STATS_OF_THE_ROOT
    yield Row("Its calls on the archive", ours, "", counts, "one `stat` a file", met)

    strace += ["-e", "inject=%file:delay_enter=1000"]  # Python's own imports are slowed too.
    delayed = bench.run([*strace, *sync])
    empty = bench.run([*strace, *(bench.folder() if word == archive else word for word in sync)])
    in_turn = f"in turn, the calls would add {len(calls) / 1000:.0f} s"
    yield Row("The same with 1 ms added to each call", delayed, f"an empty folder: {empty.seconds:.2f} s", in_turn)


def log(bench):
    """`inspect` of a 1 GB console log, and a sync after one more line"""
    yield from _long_log(bench, 100, "metrics every 100 steps")


def dense(bench):
    """the same for a log that is all metrics"""
    yield from _long_log(bench, 1, "metrics at every step")


def _long_log(bench, interval, shape):
    size, path, uri = bench.sized(GIGABYTE), bench.folder() / "train.log", bench.sqlite()
    last_step = archives.console_log(path, size, interval)
    scan, ours = bench.best(bench.python, "-c", _REGEX_SCAN, path), bench.first_inspection(path)
    ratio = ours.seconds / scan.seconds
    work, other = f"`inspect` of a {size / GIGABYTE:g} GB console log, {shape}", f"a regex scan: {scan.seconds:.2f} s"
    yield Row(work, ours, other, f"{ratio:.1f}x as long", "5x at most, 500 MB", ratio <= 5 and ours.megabytes < 500)

    def sync_one_more_line():
        nonlocal last_step
        last_step += interval
        with path.open("ab") as file:
            file.write(archives.log_line(last_step, interval))
        return bench.ours("sync", path, uri=uri)

    bench.forget()
    first = bench.ours("sync", path, uri=uri)
    again = bench.best(sync_one_more_line)
    require_points(uri, 4 * last_step // interval)
    yield faster("`sync` after one more line in it", again, "its first import", first, 10)


def start_up(bench):
    """what `--help` imports, and the import of one small training"""
    traced = bench.python("-X", "importtime", *bench.command("--help"))
    heavy = re.findall(r"\| +(mlflow|pandas)$", traced.output, re.MULTILINE)
    result = f"imports {' and '.join(heavy) or 'neither'}"
    yield Row("`--help`", bench.best(bench.ours, "--help"), "", result, "no mlflow or pandas", not heavy)
    archive = archives.trainings(bench.folder(), 1, SHORT)
    ours = bench.best(lambda: bench.first_import(archive, bench.sqlite()))
    loop = bench.best(lambda: bench.loop(archive, bench.sqlite()))
    yield faster(f"One training of {SHORT} points, SQLite", ours, "the loop", loop)
