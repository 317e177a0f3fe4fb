"""The verbs, which are also the Python API."""

from importer.config import load_config
from importer.pipeline.results import Action, Inspection, Report, RunReport, Undoing
from importer.pipeline.verbs import import_, inspect, read, sync, undo, verify

__all__ = [
    "Action",
    "Inspection",
    "Report",
    "RunReport",
    "Undoing",
    "import_",
    "inspect",
    "load_config",
    "read",
    "sync",
    "undo",
    "verify",
]
