"""A training, told to a person: the run's description, its artifacts, and its row in a list or report.

Everything here is a pure function of the training, and all of its text is redacted.
"""

from importer.story.attachments import Artifact, artifacts
from importer.story.description import as_stopped, describe, describe_launch
from importer.story.links import experiment_link, run_link
from importer.story.summary import FileSummary, LaunchSummary, Summary, summarise

__all__ = [
    "Artifact",
    "FileSummary",
    "LaunchSummary",
    "Summary",
    "artifacts",
    "as_stopped",
    "describe",
    "describe_launch",
    "experiment_link",
    "run_link",
    "summarise",
]
