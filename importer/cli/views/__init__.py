"""What each command prints for a person."""

from importer.cli.views.imports import imported, synced, verified
from importer.cli.views.inspection import inspected
from importer.cli.views.links import experiment_links, run_links, server_of, way_to_the_runs
from importer.cli.views.parts import problems
from importer.cli.views.undoing import undone

__all__ = [
    "experiment_links",
    "imported",
    "inspected",
    "problems",
    "run_links",
    "server_of",
    "synced",
    "undone",
    "verified",
    "way_to_the_runs",
]
