"""The commands. What they need is imported only once one runs, so that `--help` and completion answer at once."""

from pathlib import Path
from typing import Any

import click

from importer.cli import options
from importer.cli.program import Program
from importer.version import VERSION


@click.group(
    "mlflow-backfill",
    cls=Program,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog="Exit status: 0 done; 1 a file or run failed, or verify found a difference; 2 wrong call; "
    "3 the server is unreachable or refuses us.",
)
@click.version_option(VERSION, prog_name="mlflow-backfill", message="%(prog)s %(version)s")
def main() -> None:
    """Turn old training output into MLflow runs.

    \b
      mlflow-backfill inspect /data/runs       see what is there
      mlflow-backfill import /data/runs --ui   import into ./mlflow.db, and browse
    """


@main.command("import")
@options.tracking_uri()
@options.experiment
@options.archive
@options.writing
@options.report
@click.option("--ui", is_flag=True, help="Then serve MLflow's UI for a local store, until Ctrl-C.")
@click.option("--port", type=click.IntRange(1, 65535), metavar="PORT", help="For --ui.  [default: 5000, if free]")
@options.as_json
def import_(paths: tuple[str, ...], page: Path | None, ui: bool, port: int | None, as_json: bool, **flags: Any) -> int:
    """Import the trainings in an archive as MLflow runs.

    Each PATH is a folder, a file, a tar or zip, or an s3:// address. Running it again adds only what is new.
    """
    from importer import pipeline
    from importer.cli import output, views
    from importer.cli.ui import serve

    if ui and flags["dry_run"]:
        raise click.UsageError("--dry-run writes nothing for --ui to show. Leave one of them out.")
    with output.progress() as progress:
        report = pipeline.import_(paths, progress=progress, **options.keywords(flags))
    output.show(report, views.imported, as_json)
    if page:
        output.write_page(page, [run.summary for run in report.runs], report, views.run_links(report))
    if ui and report.experiments and not views.server_of(report):
        serve(flags["tracking_uri"] or report.tracking_uri, port, report.experiments)
    elif not as_json:
        views.way_to_the_runs(report)
    return report.exit_status


@main.command()
@options.tracking_uri(fallback="")
@options.experiment
@options.archive
@options.writing
@click.option(
    "--stale-after",
    default="24h",
    show_default=True,
    metavar="DURATION",
    callback=options.to_duration,
    help="Close a training whose files have been quiet this long.",
)
@options.as_json
def sync(paths: tuple[str, ...], as_json: bool, **flags: Any) -> int:
    """Keep MLflow up to date with an archive, from cron.

    It skips what has not changed, keeps live trainings RUNNING, and off a terminal prints only what needs attention.
    """
    from importer import pipeline
    from importer.cli import output, views

    with output.progress() as progress:
        report = pipeline.sync(paths, progress=progress, **options.keywords(flags))
    output.show(report, views.synced, as_json)
    return report.exit_status


@main.command()
@options.archive
@options.report
@options.as_json
def inspect(paths: tuple[str, ...], page: Path | None, as_json: bool, **flags: Any) -> int:
    """Show the trainings in an archive, without a server.

    It lists each training's launches, which files it has and why, and what was skipped and why.
    """
    from importer import pipeline
    from importer.cli import output, views

    with output.progress() as progress:
        inspection = pipeline.inspect(paths, progress=progress, **options.keywords(flags))
    output.show(inspection, views.inspected, as_json)
    if page:
        output.write_page(page, inspection.trainings, inspection)
    return inspection.exit_status


@main.command()
@options.tracking_uri()
@options.experiment
@options.archive
@options.backend_store_uri
@options.as_json
def verify(paths: tuple[str, ...], as_json: bool, **flags: Any) -> int:
    """Compare every point, param and status with MLflow.

    It writes nothing, and names each difference.
    """
    from importer import pipeline
    from importer.cli import output, views

    with output.progress() as progress:
        report = pipeline.verify(paths, progress=progress, **options.keywords(flags))
    output.show(report, views.verified, as_json)
    return report.exit_status


@main.command()
@click.argument("import_id", required=False)
@options.tracking_uri()
@options.experiment
@options.config
@options.backend_store_uri
@options.dry_run
@options.as_json
def undo(import_id: str | None, as_json: bool, **flags: Any) -> int:
    """Delete the runs that one import created, or list the imports.

    The deletion is MLflow's soft one. A later import makes the runs again; a sync does not.
    """
    from importer import pipeline
    from importer.cli import output, views

    undoing = pipeline.undo(import_id, **flags)
    output.show(undoing, views.undone, as_json)
    return undoing.exit_status
