"""The way from a result to its runs in MLflow's UI."""

import shlex
from collections.abc import Iterator, Mapping
from urllib.parse import urlsplit

from importer.cli.terminal import Line, out
from importer.pipeline.results import Report
from importer.redaction import MASK
from importer.story import experiment_link, run_link

_DATABASES = ("sqlite", "postgres", "mysql", "mssql")
_USUAL_SERVER = "http://127.0.0.1:5000"


def server_of(report: Report) -> str | None:
    """The address of the tracking server without its credentials, if the store is one."""
    if not report.tracking_uri.lower().startswith(("http://", "https://")):
        return None
    address = urlsplit(report.tracking_uri.replace(MASK, ""))
    return f"{address.scheme}://{address.netloc.rpartition('@')[2]}{address.path.rstrip('/')}"


def run_links(report: Report) -> list[str | None]:
    """For each of its trainings."""
    server = server_of(report)
    return [
        f"{server}/{run_link(report.experiments[run.experiment], run.run_id)}"
        if server and run.run_id and run.experiment in report.experiments
        else None
        for run in report.runs
    ]


def experiment_links(server: str, experiments: Mapping[str, str], lead: str = "Open ") -> Iterator[Line]:
    for name, experiment_id in sorted(experiments.items()):
        which = f"  ({name})" if len(experiments) > 1 else ""
        yield [lead, (f"{server}/{experiment_link(experiment_id)}", "underline cyan"), which]


def way_to_the_runs(report: Report) -> None:
    if report.dry_run or not report.runs or not report.experiments:
        return
    if server := server_of(report):
        out.lines([[], *experiment_links(server, report.experiments)])
    elif report.tracking_uri.startswith(_DATABASES):
        command = f"mlflow server --backend-store-uri {shlex.quote(report.tracking_uri)}"
        out.lines([[], ["To see the runs, add --ui. Or start a server, and open the link:"], ["  ", (command, "cyan")]])
        out.lines(experiment_links(_USUAL_SERVER, report.experiments, lead="  "))
