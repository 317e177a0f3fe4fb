"""A parser's result as bytes, which is how it leaves a worker, lies in the cache and waits for assembly.

Every source is packed, even one that is parsed in this process, so it reads the same whichever way it came.
"""

import io
import pickle
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, TypeAlias

from importer.model import Source
from importer.redaction import redact, redact_params

Pickled: TypeAlias = Sequence[bytes | memoryview]
"""A pickle, then the memory of each of its large arrays, which unpacking uses in place."""

SMALL_ARRAY = 256  # Bytes. Such an array stays within the pickle.

_redact = lru_cache(maxsize=1 << 14)(redact)
_LONGEST_REMEMBERED = 1024


class _RedactingPickler(pickle.Pickler):
    """Redacts all text wherever it lies, so that a new field of the model cannot leak."""

    own_path = ""  # It and the folders above it are the source's identity, and must stay whole.

    def persistent_id(self, obj: Any) -> Any:
        safe: object
        if type(obj) is str and not self.own_path.startswith(obj):
            safe = _redact(obj) if len(obj) < _LONGEST_REMEMBERED else redact(obj)
        elif type(obj) is dict and obj and all(type(key) is type(value) is str for key, value in obj.items()):
            safe = redact_params(obj)
        else:
            return None
        return None if safe == obj else safe


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, pid: Any) -> Any:
        return pid


def pack(value: object) -> Pickled:
    """Pack a source, redacted, or a bookmark, which its parser has redacted."""
    stream = io.BytesIO()
    arrays: list[bytes] = []

    def set_aside(buffer: pickle.PickleBuffer) -> bool:
        is_small = buffer.raw().nbytes < SMALL_ARRAY
        if not is_small:
            arrays.append(buffer.raw().tobytes())
        return is_small

    if isinstance(value, Source):
        pickler = _RedactingPickler(stream, protocol=5, buffer_callback=set_aside)
        pickler.own_path = value.file.path
        pickler.dump(value)
    else:
        pickle.dump(value, stream, protocol=5, buffer_callback=set_aside)
    return [stream.getvalue(), *arrays]


def unpack(pickled: Pickled) -> Any:
    return _Unpickler(io.BytesIO(pickled[0]), buffers=pickled[1:]).load()
