"""Bytes -> records. A torn end is the normal state of a live or killed run's file, and is told apart from damage."""

import struct
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from google_crc32c import value as crc32c

from importer.parsers.base import HALF_WRITTEN, MAX_LINE_BYTES

WANDB_MAGIC = b":W&B\xe1\xbe\x00"

_TF_HEADER, _TF_FOOTER = struct.Struct("<QI"), struct.Struct("<I")
_BLOCK_BYTES = 32 * 1024
_FRAGMENT_HEADER = struct.Struct("<IHB")
_WHOLE, _FIRST, _MIDDLE, _LAST = range(1, 5)


@dataclass(slots=True)
class Losses:
    torn: bool = False
    damaged: int = 0
    unreadable_from: int | None = None

    @property
    def notes(self) -> tuple[str, ...]:
        notes = {
            HALF_WRITTEN: self.torn,
            f"damaged records were left out: {self.damaged:,}": self.damaged,
            f"it is damaged from byte {self.unreadable_from}, and was read up to there": self.unreadable_from,
        }
        return tuple(note for note, applies in notes.items() if applies)


def masked_crc(data: bytes) -> int:
    crc: int = crc32c(data)
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def is_tf_header(header: bytes) -> bool:
    return len(header) >= _TF_HEADER.size and _TF_HEADER.unpack_from(header)[1] == masked_crc(header[:8])


def tf_records(chunks: Iterable[bytes], losses: Losses) -> Iterator[bytes]:
    """TensorFlow's framing: a length, its checksum, the record, its checksum."""
    data, at, passed = b"", 0, 0
    lengths: dict[bytes, int] = {}  # Few lengths occur, so few headers need checking.
    for chunk in chunks:
        used = min(at, len(data))
        data, at, passed = data[used:] + chunk, at - used, passed + used
        while at + 12 <= len(data):
            header = data[at : at + 12]
            if (length := lengths.get(header)) is None:
                if not is_tf_header(header):
                    losses.torn = not data[at:].strip(b"\0")  # A crash can leave the last blocks zeroed.
                    losses.unreadable_from = None if losses.torn else passed + at
                    return
                length = lengths[header] = _TF_HEADER.unpack(header)[0]
            end = at + 12 + length
            if length <= MAX_LINE_BYTES:  # A longer one is a graph or a video, and is passed over unread.
                if end + 4 > len(data):
                    break
                record = data[at + 12 : end]
                if masked_crc(record) == _TF_FOOTER.unpack_from(data, end)[0]:
                    yield record
                else:
                    losses.damaged += 1
            at = end + 4
    losses.torn = at != len(data)


def wandb_records(chunks: Iterable[bytes], losses: Losses) -> Iterator[bytes]:
    """LevelDB's framing: records in fragments, none of which crosses the edge of a block."""
    parts: list[bytes] = []
    for kind, fragment in _fragments(chunks, losses):
        if kind == _WHOLE:
            parts = []
            yield fragment
        elif kind == _FIRST:
            parts = [fragment]
        elif kind in (_MIDDLE, _LAST) and 0 < len(parts) < MAX_LINE_BYTES // _BLOCK_BYTES:
            parts.append(fragment)
            if kind == _LAST:
                yield b"".join(parts)
                parts = []
        else:
            parts = []
    losses.torn |= bool(parts)


def _fragments(chunks: Iterable[bytes], losses: Losses) -> Iterator[tuple[int, bytes]]:
    """Damage costs the rest of its block, and shows as a fragment of kind 0."""
    at = len(WANDB_MAGIC)
    for block in _blocks(chunks):
        while at + _FRAGMENT_HEADER.size <= len(block):
            checksum, length, kind = _FRAGMENT_HEADER.unpack_from(block, at)
            start = at + _FRAGMENT_HEADER.size
            fragment = block[start : start + length]
            if len(fragment) < length or zlib.crc32(fragment, zlib.crc32(block[start - 1 : start])) != checksum:
                is_cut = len(fragment) < length and len(block) < _BLOCK_BYTES
                losses.damaged += bool(not is_cut and block[at:].strip(b"\0"))
                yield 0, b""
                break
            yield kind, fragment
            at = start + length
        losses.torn = len(block) < _BLOCK_BYTES and at < len(block)
        at = 0


def _blocks(chunks: Iterable[bytes]) -> Iterator[bytes]:
    data = b""
    for chunk in chunks:
        data += chunk
        whole = len(data) - len(data) % _BLOCK_BYTES
        yield from (data[start : start + _BLOCK_BYTES] for start in range(0, whole, _BLOCK_BYTES))
        data = data[whole:]
    if data:
        yield data
