"""Undoing what terminals, crashes and copying do to a log's text."""

import re

from importer.parsers.text import Block

_COLOURS = re.compile(rb"\x1b\[[0-9;?]*[mKJGhl]")
_NULS = re.compile(rb"\x00+")
_NO_BREAK_SPACE = "\N{NO-BREAK SPACE}".encode()
_VALUE_BYTES = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.,+-_/"
_LAST_DECIMAL = re.compile(rb"(?P<key>[A-Za-z_]{1,20}[ :=]{1,3})-?\d{1,20}(?P<fraction>\.\d\S{0,30})\Z")
_RECENT_BYTES = 64 * 1024

# A bar's draw or wipe that follows another on the same line.
_GLUED_DRAW = re.compile(rb"(?:it/s|s/it)\](?:\x1b\[A)?(?:[ \d]{3}%\|| {32})")
_BEFORE_A_DRAW = re.compile(rb"(?<=[^\n])(?=[ \d]{2}\d%\|)|(?<=[\]A])(?= {32})|(?<= {32})(?=\{)")


def cleaned(block: Block, before: bytes) -> bytes:
    """`before` is the clean text of the block before it."""
    data = block.utf8
    if b"\x1b" in data:
        data = _COLOURS.sub(b"", data)
    if _NO_BREAK_SPACE[:1] in data:  # Finding one byte is many times faster than finding two.
        data = data.replace(_NO_BREAK_SPACE, b" ")
    if b"\x00" in data:
        *torn, rest = _NULS.split(data)
        data = b"\r".join([*(_without_cut_value(part, part) for part in torn), rest])
    if _has_lost_carriage_returns(data):
        data = _BEFORE_A_DRAW.sub(b"\r", data)
    if block.closed:
        return data
    # After backspaces comes a redraw, which is final only once its line has ended.
    return data[: data.rindex(b"\b") + 1] if b"\b" in data else _without_cut_value(data, before)


def _has_lost_carriage_returns(data: bytes) -> bool:
    """Copying from a browser or an editor drops them."""
    first = data.find(b"%|")
    return first >= 0 and bool(_GLUED_DRAW.search(data, first, first + _RECENT_BYTES))


def _without_cut_value(data: bytes, before: bytes) -> bytes:
    """A last word goes if it has a digit, as a number or a numbered path does, unless it is seen to be whole."""
    kept = data.rstrip(_VALUE_BYTES)
    return kept if re.search(rb"\d", data[len(kept) :]) and not _ends_as_usual(data, before) else data


def _ends_as_usual(data: bytes, before: bytes) -> bool:
    """Earlier lines ended with the same key, and always with as many decimals."""
    if not (last := _LAST_DECIMAL.search(data[-100:])):
        return False
    earlier = re.findall(re.escape(last["key"]) + rb"-?\d+(\.\d[^\se]*)\r?\n", before[-_RECENT_BYTES:])
    return len(earlier) > 1 and {len(fraction) for fraction in earlier} == {len(last["fraction"])}
