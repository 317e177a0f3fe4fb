"""The parts that look for gaps: every verb, odd shapes, and ten times the size."""

import json
import uuid
from contextlib import closing

from benchmarks import archives
from benchmarks.bench import EXPERIMENT, Row, faster, query, require_points
from benchmarks.targets import GIGABYTE, LONG, SHORT
from importer.uploader.stores import NewRun, open_store

_FROM_PYTHON = """
import importer, sys
verb, argument, uri, experiment = sys.argv[1:]
store = {} if verb == "inspect" else {"tracking_uri": uri, "experiment": experiment}
print(getattr(importer, verb)(argument, **store).exit_status)
"""


def verbs(bench):
    """every verb on each store, from the command line and from Python"""
    number = bench.sized(100)
    archive = archives.trainings(bench.folder(), number, 2000)

    def from_the_command_line(verb, argument, uri):
        return bench.ours(verb, argument, uri=None if verb == "inspect" else uri)

    def from_python(verb, argument, uri):
        measured = bench.python("-c", _FROM_PYTHON, verb.replace("import", "import_"), argument, uri, EXPERIMENT)
        if measured.output.strip() != "0":
            raise SystemExit(f"{verb} failed: {measured.output}")
        return measured

    for kind in ("SQLite", "PostgreSQL", "HTTP"):
        ours, python = (_each_verb(bench, kind, archive, way) for way in (from_the_command_line, from_python))
        for step, measured in ours.items():
            work = f"{step}, {number:,} trainings of 2,000 points, {kind}"
            yield Row(work, measured, f"from Python: {python[step].seconds:.2f} s")


def _each_verb(bench, kind, archive, run):
    def steps(uri):
        bench.forget()
        times = {"`inspect`": run("inspect", archive, uri)}
        bench.forget()
        times["`import`"] = run("import", archive, uri)
        times["`import` again"] = run("import", archive, uri)
        times["`sync`"] = run("sync", archive, uri)
        times["`verify`"] = run("verify", archive, uri)
        (made,) = json.loads(bench.ours("undo", "--json", uri=uri).output)["imports"]
        return times | {"`undo`": run("undo", made["id"], uri)}

    if kind != "HTTP":
        return steps(bench.sqlite() if kind == "SQLite" else bench.postgres())
    with bench.server() as server:
        return steps(server.url)


def shapes(bench):
    """2,000 keys, 500 checkpoints, a million dataset files, 50,000 runs already there"""
    number = bench.sized(100)
    archive = archives.trainings(bench.folder(), number, 2000)
    plain = bench.first_import(archive, bench.sqlite())

    def beside_plain(work, measured):
        return Row(work, measured, "", f"{measured.cpu_seconds / plain.cpu_seconds:.1f}x the CPU time")

    def imported(work, source, points):
        measured = bench.first_import(source, uri := bench.sqlite())
        require_points(uri, points)
        return beside_plain(work, measured)

    points = number * 2000
    yield Row(f"{number:,} trainings of 2,000 points, SQLite", plain)
    yield imported("As many points under 2,000 keys", archives.trainings(bench.folder(), 1, points, 1996), points)
    saves = bench.sized(500)
    source = archives.checkpoints(bench.folder(), saves, 10)
    yield imported(f"{saves:,} checkpoints that each repeat the history", source, saves * 40)

    others = bench.sized(50_000)
    with closing(open_store(uri := bench.sqlite())) as store:
        runs = [NewRun("live", 0, {"id": uuid.uuid4().hex}, "id") for _ in range(others)]
        store.create(store.create_experiment(EXPERIMENT), runs)
    yield beside_plain(f"Into an experiment with {others:,} runs of other people", bench.first_import(archive, uri))
    bench.ours("import", archives.trainings(bench.folder(), others, 8, first=number), uri=(uri := bench.sqlite()))
    yield beside_plain(f"Into an experiment with {others:,} runs imported before", bench.first_import(archive, uri))

    files = bench.sized(1_000_000)
    archives.dataset(archive, files)
    yield beside_plain(f"Beside {files:,} dataset files", bench.first_import(archive, uri := bench.sqlite()))
    require_points(uri, points)
    bench.ours("sync", archive, uri=uri)
    yield Row("An idle `sync` of that", bench.ours("sync", archive, uri=uri))


def four(bench):
    """four importers on separate folders, into one PostgreSQL experiment"""
    number, root = bench.sized(25), bench.folder()
    parts = [archives.trainings(root / str(part), number, LONG, first=part * number) for part in range(4)]
    one, uri = bench.first_import(root, bench.postgres()), bench.postgres()
    hosts = [["env", f"XDG_CACHE_HOME={bench.folder()}", *bench.command("import", part, uri=uri)] for part in parts]
    together = bench.run(*hosts)
    require_points(uri, 4 * number * LONG)
    if len(list(query(uri, "SELECT DISTINCT experiment_id FROM runs"))) != 1:
        raise SystemExit("The importers made several experiments")
    yield faster(f"Four importers of {number:,} trainings each, PostgreSQL", together, "one importer", one)


def growth(bench):
    """each target's work at ten times its size, without the loop (needs 25 GB of disk)"""

    def imports(points, new_store):
        return lambda number: bench.first_import(archives.trainings(bench.folder(), number, points), new_store())

    def over_http(number):
        with bench.server() as server:
            return imports(LONG, lambda: server.url)(number)

    def idle_sync(number):
        archive, uri = archives.trainings(bench.folder(), number, 40), bench.sqlite()
        bench.ours("sync", archive, uri=uri)
        return bench.ours("sync", archive, uri=uri)

    def inspect_log(megabytes):
        archives.console_log(path := bench.folder() / "train.log", megabytes * 10**6, 100)
        return bench.ours("inspect", path)

    for work, size, run in (
        (f"{{:,}} trainings of {LONG:,} points, SQLite", 100, imports(LONG, bench.sqlite)),
        (f"{{:,}} trainings of {SHORT} points, SQLite", 2000, imports(SHORT, bench.sqlite)),
        (f"{{:,}} trainings of {LONG:,} points, PostgreSQL", 100, imports(LONG, bench.postgres)),
        ("`sync` of {:,} unchanged trainings", 10_000, idle_sync),
        ("`inspect` of a console log of {:,} MB", GIGABYTE // 10**6, inspect_log),
        (f"{{:,}} trainings of {LONG:,} points, HTTP", 20, over_http),
    ):
        small, large = run(bench.sized(size)), run(10 * bench.sized(size))
        other = f"a tenth of it: {small.cpu_seconds:.1f} s of CPU, {small.megabytes:.0f} MB"
        result = f"{large.cpu_seconds / small.cpu_seconds:.1f}x the CPU time"
        yield Row(work.format(10 * bench.sized(size)), large, other, result)
        bench.tidy()
