"""`training_args.bin`: the Trainer's arguments as `torch.save` pickles them, in a zip or, before torch 1.6, bare."""

import io
import zipfile
import zlib
from collections.abc import Iterator

from importer.errors import NotASourceError
from importer.model import Companion, File, Precedence, Source
from importer.parsers import params
from importer.parsers.base import MAX_SETTINGS_BYTES, ParseOptions
from importer.parsers.companions import pickles
from importer.parsers.text import Text

_ZIP = b"PK\x03\x04"
_PICKLES = tuple(bytes([0x80, protocol]) for protocol in range(2, 6))
_BARE_PICKLES = 4  # A magic number, a version and the machine's traits come first.

# Attributes that the arguments gain as they are set up. The callback logs only the declared fields.
_NOT_FIELDS = frozenset(
    {"distributed_state", "deepspeed_plugin", "hf_deepspeed_config", "fsdp_plugin_args", "mixed_precision"}
)


def read(file: File, text: Text, options: ParseOptions) -> Source | None:
    if not text.raw_head.startswith((_ZIP, *_PICKLES)):
        return None
    if file.size <= MAX_SETTINGS_BYTES:
        for found in _pickled(text.raw(MAX_SETTINGS_BYTES)):
            if isinstance(found, dict) and params.are_training_arguments(found):
                fields = {key: value for key, value in found.items() if _is_field(key)}
                companion = Companion(params.setup_of(fields), Precedence.TRAINING_ARGUMENTS)
                return Source(file, "training_args", companion=companion)
    raise NotASourceError("is a pickle or zip, but not the Trainer's arguments")


def _is_field(key: object) -> bool:
    return isinstance(key, str) and not key.startswith("_") and key not in _NOT_FIELDS


def _pickled(data: bytes) -> Iterator[object]:
    stream = io.BytesIO(data)
    try:
        if data.startswith(_PICKLES):
            yield from (pickles.load(stream) for _ in range(_BARE_PICKLES) if stream.tell() < len(data))
            return
        with zipfile.ZipFile(stream) as container:
            for name in [name for name in container.namelist() if name.endswith("/data.pkl")][:1]:
                with container.open(name) as member:
                    yield pickles.load(io.BytesIO(member.read(MAX_SETTINGS_BYTES)))
    except (ValueError, OSError, EOFError, RuntimeError, OverflowError, zipfile.BadZipFile, zlib.error):
        raise NotASourceError("is a pickle or zip that is half-written or damaged") from None
