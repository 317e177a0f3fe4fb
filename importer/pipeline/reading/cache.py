"""What each file said when it was last read. It only saves time: any trouble with it is a miss.

There is one file for each output folder, so a million dataset files are not a million entries, and importers of
separate folders share nothing. Files are replaced whole, which needs no lock, even on a network file system.
"""

import hashlib
import os
import pickle
import struct
import sys
import tempfile
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import platformdirs

import importer
from importer.archive.names import CACHE_MARKER
from importer.pipeline.reading.buffers import Buffers, Piece, Stored
from importer.pipeline.reading.scanning import ScanResult
from importer.redaction import redact

_DAY = 24 * 3600
_KEPT_FOR = 90 * _DAY
_FRAME = struct.Struct("<QI")  # The length and checksum of what follows.
_CODE = ("archive", "model", "parsers", "pipeline/reading")


class Entry(NamedTuple):
    stamp: object  # It is good while the file's stamp is this one.
    result: ScanResult
    pickles: tuple[Stored, ...]


class Cache:
    def __init__(self, settings: str) -> None:
        self._folder = platformdirs.user_cache_path("mlflow-backfill") / "parsed"
        self._settings = settings
        self._edition = _edition()
        with suppress(OSError):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._sweep()

    @property
    def scratch_folder(self) -> Path | None:
        """Better than the system's folder for temporary files, which is often memory itself."""
        return self._folder if os.access(self._folder, os.W_OK) else None

    def load(self, folder: str, buffers: Buffers) -> dict[str, Entry]:
        try:
            with open(self._path(folder), "rb") as stream:
                about = os.fstat(stream.fileno())
                frames = _frames(stream, about.st_size)
                # Loading a pickle runs code, so only this user's own will do.
                if about.st_uid != os.geteuid() or next(frames, None) != self._edition:
                    return {}
                index = pickle.loads(next(frames))
                blocks = [buffers.put(frame) for frame in frames]
            return {
                path: Entry(stamp, result, tuple(tuple(Piece(blocks[n], size) for n, size in each) for each in pickles))
                for path, stamp, result, pickles in index
            }
        except (OSError, StopIteration, IndexError):
            return {}

    def save(self, folder: str, entries: Mapping[str, Entry]) -> None:
        if not entries or _names_a_secret(entries):
            return
        pieces = (piece for entry in entries.values() for pickled in entry.pickles for piece in pickled)
        blocks = {id(piece.block): piece.block for piece in pieces}
        numbers = {identity: number for number, identity in enumerate(blocks)}
        index = [
            (path, stamp, result, [[(numbers[id(block)], size) for block, size in each] for each in pickles])
            for path, (stamp, result, pickles) in entries.items()
        ]
        with suppress(OSError):
            self._replace(self._path(folder), [self._edition, pickle.dumps(index), *blocks.values()])

    def _replace(self, path: str, frames: list[bytes | memoryview]) -> None:
        descriptor, draft = tempfile.mkstemp(dir=self._folder)
        try:
            with open(descriptor, "wb") as stream:
                for frame in frames:
                    stream.write(_FRAME.pack(len(frame), zlib.crc32(frame)))
                    stream.write(frame)
            os.replace(draft, path)
        except BaseException:
            os.unlink(draft)
            raise

    def _path(self, folder: str) -> str:
        return f"{self._folder}/{hashlib.sha256(ascii((self._settings, folder)).encode()).hexdigest()[:32]}"

    def _sweep(self) -> None:
        """Once a day, drop what is old, since the folder that it tells of may be long gone."""
        marker, now = self._folder / CACHE_MARKER, time.time()
        if marker.exists() and now - marker.stat().st_mtime < _DAY:
            return
        marker.write_text("Signature: 8a477f597d28d172789f06886806bc55\n")  # Backups, and our own walk, skip it.
        for path in self._folder.iterdir():
            if now - path.stat().st_mtime > _KEPT_FOR:
                path.unlink()


def _frames(stream: BinaryIO, size: int) -> Iterator[bytes]:
    """Each frame up to the first that is torn or spoiled."""
    while len(header := stream.read(_FRAME.size)) == _FRAME.size:
        length, checksum = _FRAME.unpack(header)
        if length > size or zlib.crc32(frame := stream.read(length)) != checksum:
            return
        yield frame


def _names_a_secret(entries: Mapping[str, Entry]) -> bool:
    """Paths are the one text that cannot be redacted, since a run's identity needs them."""
    paths = dict.fromkeys(entries)
    for entry in entries.values():
        paths |= dict.fromkeys(file.path for _, file in entry.result.sources)
        paths |= dict.fromkeys(omission.path for omission in entry.result.omissions)
        paths |= dict.fromkeys(f"{folder.path}/{name}" for folder in entry.result.folders for name in folder.names)
    text = "\n".join(paths)
    return redact(text) != text


def _edition() -> bytes:
    """Changes with all that shapes a reading but the settings: the code, its libraries and the local time zone."""
    package = Path(importer.__file__).parent
    modules = [package / "redaction.py", *(path for part in _CODE for path in sorted((package / part).rglob("*.py")))]
    digest = hashlib.sha256(repr((sys.version, np.__version__, time.tzname, time.timezone)).encode())
    for module in modules:
        digest.update(module.read_bytes())
    return digest.digest()
