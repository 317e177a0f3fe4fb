"""A config file and the flags -> one Config. A flag beats the file, and excludes add up."""

import os
import tomllib
from collections.abc import Iterable
from dataclasses import replace
from datetime import tzinfo
from pathlib import Path

import webencodings

from importer.archive.remote import is_url
from importer.config import checks, schema
from importer.config.settings import Config
from importer.errors import UsageError


def load_config(
    file: str | os.PathLike[str] | None = None,
    *,
    exclude: str | Iterable[str] | None = None,
    open_archives: bool | None = None,
    prune: bool | None = None,
    timezone: str | tzinfo | None = None,
    experiment: str | None = None,
    workers: int | None = None,
) -> Config:
    """Read a config file, if there is one. None stands for a flag that was not given."""
    config = Config() if file is None else _read(Path(file).expanduser())
    if exclude:
        globs = [exclude] if isinstance(exclude, str) else list(exclude)
        config = replace(config, exclude=config.exclude + schema.plain_globs(globs, "--exclude"))
    if open_archives is not None:
        config = replace(config, open_archives=open_archives)
    if prune is not None:
        config = replace(config, prune=prune)
    if timezone is not None:
        config = replace(config, timezone=schema.timezone(timezone, "--timezone"))
    if workers is not None:
        config = replace(config, workers=checks.count(workers, "--workers"))
    if experiment:  # It beats the rules too, so that a trial stays in its own experiment.
        rules = tuple(replace(rule, experiment=None) for rule in config.rules)
        config = replace(config, experiment=experiment, rules=rules)
    return config


def _read(file: Path) -> Config:
    try:
        config = schema.config_of(tomllib.loads(webencodings.decode(file.read_bytes(), "utf-8")[0]))
    except OSError as error:
        raise UsageError(f"the config {file} cannot be read ({error.strerror}); check its path") from None
    except tomllib.TOMLDecodeError as error:
        hint = "; put text with backslashes in single quotes" if "\\" in str(error) else ""
        raise UsageError(f"{file} is not valid TOML: {error}{hint}") from None
    except UsageError as error:
        raise UsageError(f"{file}: {error}") from None
    # Cron starts in another folder than the user does, so paths are relative to the file.
    folder = file.absolute().parent
    paths = (path if is_url(path) else os.path.join(folder, os.path.expanduser(path)) for path in config.paths)
    return replace(config, paths=tuple(paths))
