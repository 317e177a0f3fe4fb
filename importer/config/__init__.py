"""`backfill.toml` and the flags -> how an archive is read."""

from importer.config.settings import Config, load_config

__all__ = ["Config", "load_config"]
