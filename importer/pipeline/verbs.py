"""The verbs. Each raises `BackfillError` for a problem that stops it, and reports the others in its result."""

import functools
import os
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from datetime import timedelta
from typing import ParamSpec, TypeAlias, TypeVar

from importer import story
from importer.config import Config, load_config
from importer.errors import BackfillError
from importer.model import Training
from importer.pipeline import reading, syncing, undoing
from importer.pipeline.destination import Destination
from importer.pipeline.jobs import STALE_AFTER, Job, refuse_empty
from importer.pipeline.lock import lock
from importer.pipeline.reading import Progress
from importer.pipeline.results import Inspection, Report, Undoing, told
from importer.redaction import redact
from importer.uploader.policy import Verb

Path: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = Path | Iterable[Path]
Settings: TypeAlias = Config | Path | None  # From `load_config`, or the path of a backfill.toml.
_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def _redacting_errors(verb: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    @functools.wraps(verb)
    def guarded(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        try:
            return verb(*arguments, **keywords)
        except BackfillError as error:
            raise type(error)(redact(str(error))) from None

    return guarded


@_redacting_errors
def import_(
    paths: Paths = (),
    *,
    tracking_uri: str | None = None,
    experiment: str | None = None,
    config: Settings = None,
    backend_store_uri: str | None = None,
    max_rate: float | None = None,
    attach_logs: bool = False,
    refresh: bool = False,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> Report:
    """Import an archive at rest. Running it again is safe."""
    named, config = _settings(paths, config)
    destination = Destination.of(tracking_uri, experiment, config, backend_store_uri, max_rate)
    job = Job(Verb.IMPORT, named, config, destination, progress or _silent, dry_run, refresh, attach_logs)
    waiting = functools.partial(job.progress, "Waiting for another importer", 0, None)
    with nullcontext() if dry_run else lock(destination.folder, named, waiting):
        return job.run()


@_redacting_errors
def sync(
    paths: Paths = (),
    *,
    tracking_uri: str | None = None,
    experiment: str | None = None,
    config: Settings = None,
    backend_store_uri: str | None = None,
    max_rate: float | None = None,
    stale_after: timedelta = STALE_AFTER,
    attach_logs: bool = False,
    refresh: bool = False,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> Report:
    """Import what has changed. A training stays RUNNING until it ends, or has been quiet for `stale_after`."""
    named, config = _settings(paths, config)
    destination = Destination.of(tracking_uri, experiment, config, backend_store_uri, max_rate, default_uri=None)
    job = Job(Verb.SYNC, named, config, destination, progress or _silent, dry_run, refresh, attach_logs, stale_after)
    return syncing.run(job)


@_redacting_errors
def verify(
    paths: Paths = (),
    *,
    tracking_uri: str | None = None,
    experiment: str | None = None,
    config: Settings = None,
    backend_store_uri: str | None = None,
    max_rate: float | None = None,
    attach_logs: bool = False,
    progress: Progress | None = None,
) -> Report:
    """Compare every point, param and status with the server. Each run's `changes` name its differences."""
    named, config = _settings(paths, config)
    destination = Destination.of(tracking_uri, experiment, config, backend_store_uri, max_rate)
    return Job(Verb.VERIFY, named, config, destination, progress or _silent, True, attach_logs=attach_logs).run()


@_redacting_errors
def inspect(paths: Paths = (), *, config: Settings = None, progress: Progress | None = None) -> Inspection:
    """Tell what an archive holds, without a server."""
    named, config = _settings(paths, config)
    with reading.read(refuse_empty(reading.survey(named, config)), config, progress) as found:
        summaries = tuple(story.summarise(training) for _, training in found.trainings())
        return Inspection(trainings=summaries, omissions=told(found.omissions))


@_redacting_errors
def read(paths: Paths = (), *, config: Settings = None) -> list[Training]:
    """The trainings under some paths, with all of their points. `inspect` tells what was left out."""
    named, config = _settings(paths, config)
    with reading.read(reading.survey(named, config), config, None) as found:
        return [training for _, training in found.trainings()]


@_redacting_errors
def undo(
    import_id: str | None = None,
    *,
    tracking_uri: str | None = None,
    experiment: str | None = None,
    config: Settings = None,
    backend_store_uri: str | None = None,
    dry_run: bool = False,
) -> Undoing:
    """Soft-delete the runs that one import created. Without an id, list the imports."""
    _, config = _settings((), config)
    destination = Destination.of(tracking_uri, experiment, config, backend_store_uri)
    return undoing.undo(destination, import_id, dry_run) if import_id else undoing.list_imports(destination)


def _settings(paths: Paths, config: Settings) -> tuple[list[str], Config]:
    config = config if isinstance(config, Config) else load_config(config)
    named = [paths] if isinstance(paths, str | os.PathLike) else paths
    return [os.fspath(path) for path in named] or list(config.paths), config


def _silent(stage: str, done: int, total: int | None) -> None:
    pass
