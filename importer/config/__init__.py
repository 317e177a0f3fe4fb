"""`backfill.toml` and the flags -> how an archive is read."""

from importer.config.applying import apply
from importer.config.loading import load_config
from importer.config.settings import Config

__all__ = ["Config", "apply", "load_config"]
