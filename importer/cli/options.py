"""The flags that commands share. Each is named as the keyword that it fills in the Python API or the config."""

import os
import re
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeAlias

import click

Decorator: TypeAlias = Callable[[Callable[..., Any]], Callable[..., Any]]

_READING_FLAGS = ("exclude", "open_archives", "prune", "timezone", "workers")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
_DURATION_PART = r"(\d{1,8}(?:\.\d+)?) ?([smhd]) ?"


def keywords(flags: dict[str, Any]) -> dict[str, Any]:
    """A verb's keywords, with the flags that say how to read an archive laid over the config file."""
    from importer.config import load_config

    reading = {name: flags[name] for name in _READING_FLAGS}
    others = {name: value for name, value in flags.items() if name not in reading}
    return others | {"config": load_config(flags["config"], **reading)}


def to_duration(_context: click.Context, _option: click.Parameter, text: str) -> timedelta:
    spelled = text.strip().lower()
    if not re.fullmatch(f"(?:{_DURATION_PART}){{1,4}}", spelled):
        raise click.BadParameter(f"{text!r} is not a duration. Give a number and its unit: 90s, 30m, 24h or 7d.")
    parts = re.findall(_DURATION_PART, spelled)
    return timedelta(seconds=sum(float(amount) * _SECONDS[unit] for amount, unit in parts))


def _to_report_file(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
    """Refuse before hours of importing, and never let `--report *.log` overwrite a log."""
    if path is None:
        return None
    if path.suffix.lower() not in (".html", ".htm"):
        raise click.BadParameter(f"{path} is not the name of a page. Give one that ends in .html.")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise click.BadParameter(f"{path} cannot be written. Choose a folder that exists and that you may write to.")
    return path


def _together(*decorators: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


config = click.option(
    "--config", metavar="FILE", type=click.Path(readable=False), help="Settings from a backfill.toml."
)
archive = _together(
    click.argument("paths", nargs=-1, metavar="PATH...", type=click.Path(readable=False)),
    config,
    click.option("--exclude", metavar="GLOB", multiple=True, help="Leave out what matches. May be repeated."),
    click.option(
        "--open-archives", is_flag=True, default=None, help="Also open the tar and zip files found in folders."
    ),
    click.option(
        "--no-prune", "prune", flag_value=False, default=None, help="Also search environments, caches and .git."
    ),
    click.option("--timezone", metavar="ZONE", help="The zone of logged times that name none.  [default: local]"),
    click.option("--workers", metavar="N", type=click.IntRange(1), help="Processes that read files."),
)
experiment = click.option(
    "--experiment", metavar="NAME", help="Where the runs go.  [default: MLFLOW_EXPERIMENT_NAME, else backfill]"
)


def tracking_uri(fallback: str = ", else sqlite:///mlflow.db") -> Decorator:
    text = f"MLflow's server or database.  [default: MLFLOW_TRACKING_URI{fallback}]"
    return click.option("--tracking-uri", metavar="URI", envvar="MLFLOW_TRACKING_URI", help=text)


backend_store_uri = click.option(
    "--backend-store-uri", metavar="URI", help="The server's own database, to move points by bulk SQL."
)
dry_run = click.option("--dry-run", is_flag=True, help="Write nothing, and say what would be written.")
writing = _together(
    backend_store_uri,
    click.option(
        "--max-rate",
        metavar="POINTS",
        type=click.FloatRange(0, min_open=True),
        help="Send no more points a second than this.",
    ),
    click.option("--attach-logs", is_flag=True, help="Upload whole console logs, redacted."),
    click.option("--refresh", is_flag=True, help="Apply this version's and config's reading to unchanged files."),
    dry_run,
)
report = click.option(
    "--report",
    "page",
    metavar="FILE.html",
    type=click.Path(dir_okay=False, readable=False, writable=True, path_type=Path),
    callback=_to_report_file,
    help="Also write one page about the whole archive.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as one JSON object.")
