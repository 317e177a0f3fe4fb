"""Whether a file has only grown, so that its parser may go on from where it stopped."""

from typing import BinaryIO, NamedTuple

import google_crc32c

_SAMPLE = 1 << 16
_END = 4 << 20  # So much of each end is compared whole.
_SAMPLES_BETWEEN = 128


class Prefix(NamedTuple):
    """The first bytes of a file."""

    size: int
    checksum: int


def prefix_of(stream: BinaryIO, size: int) -> Prefix:
    """Up to 16 MiB each byte counts; past that, both ends and samples between them."""
    stride = max(_SAMPLE, (size - 2 * _END) // _SAMPLES_BETWEEN)
    tail = max(0, size - _END)
    spans = [(0, min(size, _END)), *((start, _SAMPLE) for start in range(_END, tail, stride)), (tail, size - tail)]
    checksum = 0
    for start, length in spans:
        stream.seek(start)
        checksum = google_crc32c.extend(checksum, stream.read(length))
    stream.seek(0)
    return Prefix(size, checksum)


def has_only_grown(stream: BinaryIO, size: int, prefix: Prefix) -> bool:
    return size > prefix.size and prefix_of(stream, prefix.size) == prefix
