"""Time mlflow-backfill beside what users write by hand, and print a Markdown table."""

import argparse
import os
import platform
import sys

from benchmarks import formats, shapes, targets
from benchmarks.bench import Row, open_bench

DEFAULT = {
    "sqlite": targets.sqlite,
    "many": targets.many,
    "postgres": targets.postgres,
    "http": targets.http,
    "idle": targets.idle,
    "log": targets.log,
    "dense": targets.dense,
    "start": targets.start_up,
    "formats": formats.formats,
}
PARTS = DEFAULT | {"verbs": shapes.verbs, "shapes": shapes.shapes, "four": shapes.four, "growth": shapes.growth}


def main():
    listing = "\n".join(f"  {name:9}{part.__doc__}" for name, part in PARTS.items())
    parser = argparse.ArgumentParser(
        prog="scripts/benchmark",
        description=__doc__,
        epilog=f"parts:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"or `all`. Default: {' '.join(DEFAULT)}")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every size; targets hold at 1")
    options = parser.parse_args()
    names = list(PARTS) if options.parts == ["all"] else options.parts or list(DEFAULT)
    if unknown := set(names) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")

    print(
        f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, scale {options.scale:g}\n"
    )
    print(Row.HEADER)
    missed = False
    with open_bench(options.scale) as bench:
        for name in names:
            for row in PARTS[name](bench):
                print(row, flush=True)
                missed |= row.met is False
            bench.tidy()
    return int(missed and options.scale == 1)


sys.exit(main())
