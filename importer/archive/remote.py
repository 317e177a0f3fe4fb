"""Object stores, through fsspec. Credentials and the endpoint come from the store's usual settings."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from importer.archive.trees import Index, Status
from importer.errors import UsageError
from importer.model import File

_URL = re.compile(r"[A-Za-z][A-Za-z0-9]+://")
_BLOCK = 1 << 20  # Of one request. Most candidates are told from their heads.


def is_url(path: str) -> bool:
    return bool(_URL.match(path))


def look_up(url: str) -> tuple[str, Index | Status]:
    """List all that is under a URL at once, which takes a request per thousand objects however deep they lie."""
    root = url.rstrip("/")
    scheme, _, place = root.partition("://")
    if "@" in place.partition("/")[0] and ":" in place.partition("@")[0]:
        raise UsageError(f"a {scheme}:// path holds credentials; give them in the environment instead")
    try:
        with _file_system(root) as (system, inner):
            found = system.find(inner, detail=True)
    except FileNotFoundError:
        found = {}
    except OSError as error:
        raise UsageError(f"{root} cannot be listed ({error}); check the credentials and the endpoint") from None
    if not found:
        raise UsageError(f"{root} does not exist or is empty; check the bucket and the prefix")
    if list(found) == [inner]:
        return root, _status(root, found[inner])
    index = Index()
    for key, details in found.items():
        if details["type"] == "file" and key.startswith(f"{inner}/") and not key.endswith("/"):
            index.add(_status(root + key[len(inner) :], details))
    return root, index


def _status(path: str, details: dict[str, Any]) -> Status:
    modified = details.get("LastModified") or details.get("last_modified") or details.get("mtime") or 0
    seconds = modified if isinstance(modified, int | float) else modified.timestamp()
    return Status(File(path, details["size"], int(seconds * 1000)), details.get("ETag"))


class Object(io.RawIOBase):
    """An object's bytes, fetched as they are read."""

    def __init__(self, url: str) -> None:
        with _file_system(url) as (system, inner):
            self._file = system.open(inner, "rb", block_size=_BLOCK)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return int(self._file.seek(offset, whence))

    def readinto(self, buffer: Any) -> int:
        with _as_os_errors():
            return int(self._file.readinto(buffer))


def exists(url: str) -> bool:
    with _file_system(url) as (system, inner):
        return bool(system.exists(inner))


def is_file(url: str) -> bool:
    with _file_system(url) as (system, inner):
        return bool(system.isfile(inner))


@contextmanager
def _file_system(url: str) -> Iterator[tuple[Any, str]]:
    """A URL's file system and its path there."""
    scheme = url.partition("://")[0]
    try:
        import fsspec  # type: ignore[import-untyped]

        system = fsspec.filesystem(scheme, use_listings_cache=False)
    except (ImportError, ValueError) as error:
        remedy = "pip install 'mlflow-backfill[s3]'" if scheme == "s3" else "install fsspec and its driver"
        raise UsageError(f"cannot read {scheme}:// paths ({error}); {remedy}") from None
    with _as_os_errors():
        yield system, system._strip_protocol(url)


@contextmanager
def _as_os_errors() -> Iterator[None]:
    """Each store's client has errors of its own."""
    try:
        yield
    except OSError:
        raise
    except Exception as error:
        raise OSError(str(error)) from error
