"""The parts that have a target. Each yields rows of the table."""

import json
import re
import shutil

from benchmarks import archives
from benchmarks.bench import Row, faster, require_points, require_same_points
from tests.support import samples

LONG, SHORT = 20_000, 300  # Points in a training.
GIGABYTE = 10**9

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
    bench.ours("sync", archive, uri=uri)
    require_points(uri, number * 40)
    ours = _best(lambda: bench.ours("sync", archive, uri=uri))
    other = _best(lambda: bench.python("-c", "import mlflow"))
    yield faster(f"`sync` of {number:,} unchanged trainings", ours, "`import mlflow`", other, 1)
    if shutil.which("strace"):
        trace = bench.folder() / "trace"
        bench.run(["strace", "-fyqq", "-e", "trace=%file", "-o", trace, *bench.command("sync", archive, uri=uri)])
        calls = [line for line in trace.read_text().splitlines() if str(archive) in line]
        stats = sum("stat" in line.partition("(")[0] and "AT_EMPTY_PATH" not in line for line in calls)
        opened = [line for line in calls if "open" in line.partition("(")[0]]
        folders = sum("O_DIRECTORY" in line for line in opened)
        counts = f"{stats:,} `stat`, {folders:,} folders listed, {len(opened) - folders:,} files opened"
        yield Row("Its calls on the archive", ours, "", counts, "no file opened", len(opened) == folders)


def log(bench):
    """`inspect` of a 1 GB console log, and a sync after one more line"""
    size = bench.sized(GIGABYTE)
    path, uri, name = bench.folder() / "train.log", bench.sqlite(), f"a {size / GIGABYTE:g} GB console log"
    last_step = archives.console_log(path, size, 100)
    scan = _best(lambda: bench.python("-c", _REGEX_SCAN, path))
    ours = bench.ours("inspect", path)
    ratio = ours.seconds / scan.seconds
    other, met = f"one regex scan: {scan.seconds:.2f} s", ratio <= 5 and ours.megabytes < 500
    yield Row(f"`inspect` of {name}", ours, other, f"{ratio:.1f}x as long", "5x at most, under 500 MB", met)

    bench.forget()
    first = bench.ours("sync", path, uri=uri)
    with path.open("ab") as file:
        file.write(archives.log_line(last_step + 100, 100))
    again = bench.ours("sync", path, uri=uri)
    require_points(uri, 4 * (int(scan.output) + 1))
    yield faster(f"`sync` after one more line in {name}", again, "its first import", first, 10)


def help_(bench):
    """what `--help` imports"""
    traced = bench.python("-X", "importtime", *bench.command("--help"))
    heavy = re.findall(r"\| +(mlflow|pandas)$", traced.output, re.MULTILINE)
    result = f"imports {' and '.join(heavy) or 'neither'}"
    yield Row("`--help`", _best(lambda: bench.ours("--help")), "", result, "no mlflow or pandas", not heavy)


def formats(bench):
    """`inspect` of one large file of each format"""
    steps = bench.sized(100_000)
    writers = {"Trainer state": _state, "Trainer console log": _dicts, "Megatron console log": _megatron}
    for name, write in (writers | samples.WRITERS).items():
        path = write(bench.folder(), steps, 0)
        ours = bench.ours("inspect", path, "--json")
        (training,) = json.loads(ours.output)["trainings"]
        work = f"`inspect` of {training['points']:,} points: {name}"
        if name == "tensorboard":
            other = bench.python("-c", "import sys, tbparse; tbparse.SummaryReader(sys.argv[1]).scalars", path)
            yield faster(work, ours, "tbparse", other, 5)
        else:
            yield Row(work, ours, "", f"{training['points'] / ours.seconds:,.0f} points a second")


def _state(folder, steps, seed):
    return archives.trainings(folder, 1, 4 * steps, first=seed)


def _dicts(folder, steps, seed):
    total = archives.INTERVAL * steps
    with (folder / "train.log").open("w") as log:
        for entry in archives.history(seed, steps):
            step = entry.pop("step")
            bar = f"{100 * step // total:3}%|#####     | {step}/{total} [10:00<10:00,  2.00it/s]"
            log.write(f"\r{bar}\r{ {'loss': entry['loss']} | entry }\n")
    return folder


def _megatron(folder, steps, seed):
    with (folder / "train.log").open("w") as log:
        for step, entry in enumerate(archives.history(seed, steps), 1):
            log.write(
                f" iteration {step:8}/{steps:8} | consumed samples: {8 * step:12} |"
                f" elapsed time per iteration (ms): 512.3 | learning rate: {entry['learning_rate']:.6E} |"
                f" lm loss: {entry['loss']:.6E} | grad norm: {entry['grad_norm']:.3f} |\n"
            )
    return folder


def _best(run):
    """Short commands are noisy, so each gets three tries."""
    return min((run() for _ in range(3)), key=lambda measured: measured.seconds)
