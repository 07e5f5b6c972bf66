"""The local cache: a folder of entries, each stored under its key.

Nothing here raises for a cache that is missing, damaged, full or read-only: that costs speed only.
"""

import hashlib
import os
from collections.abc import Callable

from syclink import log
from syclink.errors import UsageError

UNITS, MODULES, TOOLCHAINS, RECORDS = "units", "modules", "toolchains", "records"
KINDS = (UNITS, MODULES, TOOLCHAINS, RECORDS)
_LAYOUT = "v1"
_DEFAULT_SIZE = "5G"
_SIZE_UNITS = {"": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30, "T": 1 << 40}
_TRIM_TO = 0.8
_CHECKSUM_SIZE = 32


def size_limit() -> int:
    """Return the cap on the cache's size in bytes, from SYCLINK_CACHE_SIZE."""
    text = os.environ.get("SYCLINK_CACHE_SIZE") or _DEFAULT_SIZE
    word = text.upper().replace(" ", "").removesuffix("B").removesuffix("I")
    number = word.rstrip("KMGT")
    try:
        size = int(float(number) * _SIZE_UNITS[word[len(number) :]])
    except (ValueError, KeyError, OverflowError):
        size = -1
    if size < 0:
        raise UsageError(f"SYCLINK_CACHE_SIZE is '{text}', not a size such as 500M or 5G")
    return size


def _checksum(key: str, content: bytes) -> bytes:
    checksum = hashlib.sha256(key.encode())
    checksum.update(content)
    return checksum.digest()


class Cache:
    """Entries of several kinds. `what` names an entry in the log."""

    def __init__(self) -> None:
        base = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
        chosen = os.environ.get("SYCLINK_CACHE_DIR") or os.path.join(base, "syclink")
        self.folder = os.path.abspath(os.path.expanduser(chosen))
        self._root = os.path.join(self.folder, _LAYOUT)
        self._added: list[int] = []

    def _path(self, kind: str, key: str) -> str:
        return os.path.join(self._root, kind, key[:2], key)

    def has(self, kind: str, key: str) -> bool:
        return os.path.isfile(self._path(kind, key))

    def last_use(self, kind: str, key: str) -> float:
        """Return when an entry was last read or written, or 0 if it is missing."""
        try:
            return os.stat(self._path(kind, key)).st_mtime
        except OSError:
            return 0

    def get(self, kind: str, key: str, what: str = "") -> bytes | None:
        """Return an entry's content, or None if it is missing or damaged."""
        try:
            with open(self._path(kind, key), "rb") as file:
                checksum, content = file.read(_CHECKSUM_SIZE), file.read()
        except OSError as error:
            log.write("cache", f"miss {kind}/{key} {what}: {error.strerror}")
            return None
        if checksum != _checksum(key, content):
            log.write("cache", f"miss {kind}/{key} {what}: the entry is damaged")
            return None
        log.write("cache", f"hit {kind}/{key} {what}")
        _attempt(os.utime, self._path(kind, key))  # the oldest go first when the cache is full
        return content

    def put(self, kind: str, key: str, content: bytes) -> None:
        """Store an entry atomically."""
        path = self._path(kind, key)
        partial = f"{path}.{os.urandom(6).hex()}.partial"
        try:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(partial, "wb") as file:
                file.write(_checksum(key, content))
                file.write(content)
            os.replace(partial, path)
            self._added.append(_CHECKSUM_SIZE + len(content))
        except OSError as error:
            log.write("cache", f"not stored {kind}/{key}: {error.strerror}")
        else:
            log.write("cache", f"stored {kind}/{key}, {len(content)} bytes")
        finally:
            _attempt(os.unlink, partial)

    def get_or_make(self, kind: str, key: str, make: Callable[[], bytes], what: str = "") -> bytes:
        """Return an entry, making it if need be. Other processes that want it wait meanwhile."""
        content = self.get(kind, key, what)
        if content is not None:
            return content
        lock_path = f"{self._path(kind, key)}.lock"
        lock = _lock(lock_path)
        try:
            content = self.get(kind, key, what) if self.has(kind, key) else None
            if content is None:
                content = make()
                self.put(kind, key, content)
            return content
        finally:
            if lock is not None:
                _attempt(os.unlink, lock_path)
                os.close(lock)

    def files(self, kind: str) -> list[tuple[float, int, str]]:
        """List the last use, size and path of each entry, and of what killed links left."""
        found = []
        for folder, _, names in os.walk(os.path.join(self._root, kind)):
            for name in names:
                try:
                    status = os.stat(os.path.join(folder, name))
                except OSError:
                    continue
                found.append((status.st_mtime, status.st_size, os.path.join(folder, name)))
        return found

    def trim(self) -> None:
        """Keep the size under its cap. A running total spares most links a walk of the cache."""
        if not self._added:
            return
        limit = size_limit()
        tally = _lock(os.path.join(self._root, "size"))
        if tally is None:
            return
        try:
            recorded = os.read(tally, 32).strip()
            total = int(recorded) + sum(self._added) if recorded.isdigit() else limit + 1
            if total > limit:
                total = self._evict(limit)
            _attempt(os.pwrite, tally, f"{total:<32}".encode(), 0)
        finally:
            self._added.clear()
            os.close(tally)

    def clear(self) -> None:
        self._evict(0)
        _attempt(os.unlink, os.path.join(self._root, "size"))

    def _evict(self, limit: int) -> int:
        """Remove the entries used longest ago until the rest fit. Return the size left."""
        files = sorted(file for kind in KINDS for file in self.files(kind))
        total = sum(size for _, size, _ in files)
        if total > limit or not limit:
            for _, size, path in files:
                if limit and total <= limit * _TRIM_TO:
                    break
                log.write("cache", f"evicted {path}, to stay under {limit} bytes")
                _attempt(os.unlink, path)
                total -= size
        return total


OpenCache = Callable[[], Cache]
"""Gives a command the process's one cache. A link without SYCL never asks for it."""


def _attempt(action: Callable[..., object], *arguments: object) -> None:
    try:  # noqa: SIM105 - importing contextlib would slow every link
        action(*arguments)
    except OSError:
        pass


def _lock(path: str) -> int | None:
    """Lock a file and return its descriptor, or None where the cache cannot be written."""
    import fcntl

    while True:
        descriptor = None
        try:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            if os.fstat(descriptor).st_nlink:  # else its holder removed it while we waited
                return descriptor
            os.close(descriptor)
        except OSError:
            if descriptor is not None:
                os.close(descriptor)
            return None
