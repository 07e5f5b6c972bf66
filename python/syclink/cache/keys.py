"""Makes cache keys from text and from files."""

import hashlib
import os
from collections.abc import Callable

from syclink.cache.store import TOOLCHAINS, Cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SMALL_FILE_BYTES = 1 << 20


def key_of(*parts: str) -> str:
    """Hash the parts into one key."""
    return hashlib.sha256(os.fsencode("\0".join(parts))).hexdigest()


def file_stamp(path: str) -> str:
    """Return text that changes when the file is written, appears or goes, without reading it."""
    try:
        status = os.stat(path)
    except OSError:
        return "missing"
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def file_digest(path: str, algorithm: "str | Callable[[], Any]" = "sha256") -> str:
    """Hash all of a file, so that two copies of it agree and two versions do not."""
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, algorithm).hexdigest()
    except OSError:
        return "missing"


def tool_digests(paths: list[str], cache: Cache) -> list[str]:
    """Hash a toolchain's files, and read a large one only once while its stamp holds.

    They come to hundreds of megabytes, which XXH3 reads several times as fast as SHA-256.
    """
    from xxhash import xxh3_128

    def digest(path: str) -> str:
        def read() -> str:
            return file_digest(path, xxh3_128)

        if not os.path.isfile(path) or os.path.getsize(path) < _SMALL_FILE_BYTES:
            return read()
        key = key_of("XXH3", os.path.realpath(path), file_stamp(path))
        what = f"the digest of {path}"
        return cache.get_or_make(TOOLCHAINS, key, lambda: read().encode(), what).decode()

    return list(map(digest, paths))
