"""Makes cache keys from text and from files."""

import hashlib
import os
from collections.abc import Callable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def key_of(*parts: str) -> str:
    """Hash the parts into one key. Guards' names use this too, so its result must never change."""
    return hashlib.sha256(os.fsencode("\0".join(parts))).hexdigest()


def file_stamp(path: str) -> str:
    """Return text that changes when a file is written, created or removed, without reading it."""
    try:
        status = os.stat(path)
    except OSError:
        return "missing"
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def file_digest(path: str, algorithm: "str | Callable[[], Any]" = "sha256") -> str:
    """Hash a file's content. Return "missing" if it cannot be read."""
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, algorithm).hexdigest()
    except OSError:
        return "missing"


def quick_digest(path: str) -> str:
    """Hash a large file with XXH3, which is several times as fast as SHA-256."""
    from xxhash import xxh3_128

    return file_digest(path, xxh3_128)
