"""The copies in a W&B run's `files` folder. They matter where the `.wandb` file was not kept."""

import re
from collections.abc import Mapping
from dataclasses import replace
from posixpath import basename, dirname
from typing import Any

from importer.model import Companion, File, Setup, Source
from importer.parsers import params
from importer.parsers.events import wandb_history

_CONSOLE_COPY = re.compile(r"(.*/(?:(?:offline-)?run-\d{8}_\d{6}-[^/]+|latest-run))/files/output\.log")


def read(file: File, document: Mapping[Any, Any]) -> Source | None:
    folder = dirname(file.path)
    folder = dirname(folder) if basename(folder) == "files" else folder
    if "wandb_version" in document or (isinstance(own := document.get("_wandb"), dict) and "value" in own):
        config = {key: each["value"] for key, each in document.items() if isinstance(each, dict) and "value" in each}
        config.pop("_wandb", None)
        return Source(file, "wandb_config", companion=Companion(params.setup_of(config)), folder=folder)
    if "startedAt" in document and "python" in document:
        git = document.get("git")
        commit = git.get("commit") if isinstance(git, dict) else None
        setup = Setup(script=_text(document.get("program")), git_commit=_text(commit))
        return Source(file, "wandb_metadata", companion=Companion(setup), folder=folder)
    if "_step" in document and "_timestamp" in document and (trace := wandb_history.trace_of_rows([document])):
        return Source(file, "wandb_summary", (trace,), folder=folder, stands_in=True)
    return None


def placed(console: Source) -> Source:
    """A run's `output.log` tells of the same launch as its history, in other keys and steps."""
    found = _CONSOLE_COPY.fullmatch(console.file.path)
    return replace(console, folder=found[1], stands_in=True) if found else console


def _text(value: object) -> str | None:
    return value if isinstance(value, str) and value else None
