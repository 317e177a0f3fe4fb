"""Settings in YAML. Any text can pass for YAML, so this is the one format that needs its extension."""

from importer.errors import NotASourceError
from importer.model import File, Source
from importer.parsers.base import MAX_SETTINGS_BYTES, ParseOptions
from importer.parsers.companions import settings, wandb_files
from importer.parsers.text import Text


def read(file: File, text: Text, options: ParseOptions) -> Source | None:
    if not file.path.lower().endswith((".yaml", ".yml")):
        return None
    if file.size > MAX_SETTINGS_BYTES:
        raise NotASourceError("is YAML, and too large to be a training's settings")
    from importer.parsers.companions.yaml_loading import load  # PyYAML is slow to import, and seldom needed.

    document = load(text.whole(MAX_SETTINGS_BYTES).rstrip("\0\x1a"))
    if isinstance(document, dict) and (source := wandb_files.read(file, document) or settings.read(file, document)):
        return source
    raise NotASourceError("is YAML, but not a training's settings")
