"""Makes cache keys from text and from files."""

import hashlib
import os

from syclink.cache.store import TOOLCHAINS, Cache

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


def file_digest(path: str) -> str:
    """Hash all of a file, so that two copies of it agree and two versions do not."""
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return "missing"


def tool_digests(paths: list[str], cache: Cache) -> list[str]:
    """Hash files as `file_digest` does, but read a large one only once while its stamp holds."""
    from concurrent.futures import ThreadPoolExecutor

    def digest(path: str) -> str:
        if not os.path.isfile(path) or os.path.getsize(path) < _SMALL_FILE_BYTES:
            return file_digest(path)
        key = key_of("digest", os.path.realpath(path), file_stamp(path))
        what = f"the digest of {path}"
        return cache.get_or_make(TOOLCHAINS, key, lambda: file_digest(path).encode(), what).decode()

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(digest, paths))
