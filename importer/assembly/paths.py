"""Paths as a program wrote them: perhaps relative, perhaps on another machine, perhaps on Windows."""

import re

COMPRESSION = r"\.(?:gz|bz2|xz|zst)"

_SEPARATORS = re.compile(r"[/\\]+")
_CHECKPOINT = re.compile(r"(?:checkpoint-|iter_)(\d{1,18})")
_OTHER_CHECKPOINT = re.compile(r"(?:global_)?step[-_]?\d+|.+\.(?:pt|pth|ckpt|safetensors|pth\.tar)")


def parts_of(written: str) -> tuple[str, ...]:
    """The parts of a folder's path, down to the output folder if it names a checkpoint."""
    parts = [part for part in _SEPARATORS.split(written) if part not in ("", ".", "..", "~")]
    is_checkpoint = parts and (_CHECKPOINT.fullmatch(parts[-1]) or _OTHER_CHECKPOINT.fullmatch(parts[-1]))
    return tuple(parts[:-1] if is_checkpoint else parts)


def checkpoint_step(written: str) -> int | None:
    named = _CHECKPOINT.fullmatch(_SEPARATORS.split(written.rstrip("/\\"))[-1])
    return int(named[1]) if named else None


def shared_tail(ours: tuple[str, ...], theirs: tuple[str, ...]) -> int:
    """How many last parts two paths have in common."""
    count = 0
    while count < min(len(ours), len(theirs)) and ours[-1 - count] == theirs[-1 - count]:
        count += 1
    return count


def differ(ours: str | None, theirs: str | None) -> bool:
    """Whether two written paths are known to name different folders."""
    if not ours or not theirs:
        return False
    left, right = parts_of(ours), parts_of(theirs)
    shortest = min(len(left), len(right))
    on_other_mounts = ours.startswith("/") and theirs.startswith("/") and left[:1] != right[:1]
    return shared_tail(left, right) < (min(shortest, 2) if on_other_mounts else shortest)


def alike(ours: str | None, theirs: str | None) -> bool:
    return bool(ours and theirs) and not differ(ours, theirs)


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def name(path: str) -> str:
    return path.rpartition("/")[2]


def ancestors(path: str) -> list[str]:
    """The folders above a path in the archive, nearest first."""
    found = []
    while path:
        path = parent(path)
        found.append(path)
    return found


def nearness(ours: str, theirs: str) -> int:
    """How many first parts two paths in the archive have in common."""
    return shared_tail(tuple(reversed(ours.split("/"))), tuple(reversed(theirs.split("/"))))
