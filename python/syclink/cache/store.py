"""The local cache: a folder of entries, each stored under its key.

A cache that is missing, damaged, full or read-only slows a link down, but never fails it.
"""

import os
import sys
from collections.abc import Callable

from syclink import log
from syclink.cache import counts, entries
from syclink.cache.entries import KINDS
from syclink.cache.environment import remote_address, size_limit
from syclink.cache.folder import Folder, attempt
from syclink.cache.keys import quick_digest
from syclink.errors import SyclinkError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from syclink.cache.remote.client import RemoteCache

_TRIM_TO = 0.8


class Cache:
    """Stores entries by kind and key. The methods' `what` describes an entry in the log.

    A link uses it in a `with` block, which opens `remote` on entry and prints any warnings on exit.
    """

    def __init__(self) -> None:
        base = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
        chosen = os.environ.get("SYCLINK_CACHE_DIR") or os.path.join(base, "syclink")
        self.folder = os.path.abspath(os.path.expanduser(chosen))
        self.remote: RemoteCache | None = None
        self._files = Folder(self.folder)
        self._root = os.path.join(self.folder, entries.LAYOUT)
        self._added: list[int] = []
        self._counts = {counts.HITS: 0, counts.MISSES: 0}
        self._write_error: OSError | None = None

    def __enter__(self) -> None:
        if address := remote_address():
            from syclink.cache.remote.client import RemoteCache

            self.remote = RemoteCache(address)

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind and not issubclass(kind, Exception):  # interrupted by a signal
            return
        if remote := self.remote:
            remote.finish()
            self._counts |= remote.counts
            if remote.problem:
                _warn(f"the remote cache {remote.address.location} {remote.problem}")
        if error := self._write_error:
            fix = "; get write access to all of it, or set SYCLINK_CACHE_DIR"
            fix = fix if isinstance(error, PermissionError) else ""
            _warn(f"the cache {self.folder} cannot be written: {error.strerror}{fix}")
        if any(self._counts.values()):
            counts.add(self._files, self._counts)

    def count(self, hits: int, misses: int) -> None:
        """Count the units that a link found here, and those that it did not."""
        self._counts[counts.HITS] += hits
        self._counts[counts.MISSES] += misses

    def totals(self) -> dict[str, int]:
        """Return the counts of all links since the cache was cleared."""
        return counts.read(self._files)

    def _path(self, kind: str, key: str) -> str:
        return entries.path_of(self.folder, kind, entries.versioned(key))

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
                content = entries.verified(entries.versioned(key), file.read())
        except OSError as error:
            log.write("cache", f"miss {kind}/{key} {what}: {error.strerror}")
            return None
        if content is None:
            log.write("cache", f"miss {kind}/{key} {what}: the entry is damaged")
            return None
        log.write("cache", f"hit {kind}/{key} {what}")
        attempt(os.utime, self._path(kind, key))  # eviction goes by modification time
        return content

    def put(self, kind: str, key: str, content: bytes) -> None:
        """Store an entry atomically."""
        self._write(kind, key, entries.checksum(entries.versioned(key), content), content)

    def put_file(self, kind: str, path: str) -> str:
        """Store a large file as it is, so that a tool can read it in place. Return its key.

        The key is the file's digest, and so serves as its checksum.
        """
        with open(path, "rb") as file:
            self._write(kind, key := quick_digest(path), b"", file.read())
        return key

    def link_to_file(self, kind: str, key: str, link: str) -> bool:
        """Make a symbolic link to a stored file, unless that is missing or damaged."""
        is_whole = quick_digest(path := self._path(kind, key)) == key
        log.write("cache", f"{'hit' if is_whole else 'miss'} {kind}/{key}")
        if is_whole:
            attempt(os.utime, path)
            os.symlink(path, link)
        return is_whole

    def _write(self, kind: str, key: str, checksum: bytes, content: bytes) -> None:
        try:
            self._files.write(self._path(kind, key), checksum, content)
        except OSError as error:
            log.write("cache", f"not stored {kind}/{key}: {error.strerror}")
            self._write_error = error
        else:
            self._added.append(len(checksum) + len(content))
            log.write("cache", f"stored {kind}/{key}, {len(content)} bytes")

    def get_or_make(
        self,
        kind: str,
        key: str,
        make: Callable[[], bytes],
        what: str = "",
        is_current: Callable[[bytes], bool] = lambda _: True,
    ) -> bytes:
        """Return an entry, making it if it is missing or stale. Others that need it wait."""
        content = self.get(kind, key, what)
        if content is not None and is_current(content):
            return content
        lock_path = f"{self._path(kind, key)}.lock"
        lock = self._files.lock(lock_path)
        try:
            content = self.get(kind, key, what) if self.has(kind, key) else None
            if content is None or not is_current(content):
                content = make()
                self.put(kind, key, content)
            return content
        finally:
            if lock is not None:
                attempt(os.unlink, lock_path)
                os.close(lock)

    def files(self, kind: str) -> list[tuple[float, int, str]]:
        """List the last use, size and path of each entry, and of files left by killed links."""
        found = []
        for folder, _, names in os.walk(os.path.join(self._root, kind)):
            for name in filter(entries.is_entry_name, names):
                try:
                    status = os.stat(os.path.join(folder, name))
                except OSError:
                    continue
                found.append((status.st_mtime, status.st_size, os.path.join(folder, name)))
        return found

    def trim(self) -> None:
        """Keep the size under its limit. A running total lets most links skip walking the cache."""
        if not self._added:
            return
        limit = size_limit()
        tally = self._files.lock(os.path.join(self._root, "size"))
        if tally is None:
            return
        try:
            recorded = os.read(tally, 32).strip()
            total = int(recorded) + sum(self._added) if recorded.isdigit() else limit + 1
            if total > limit:
                total = self._evict(limit)
            attempt(os.pwrite, tally, f"{total:<32}".encode(), 0)
        finally:
            self._added.clear()
            os.close(tally)

    def clear(self) -> None:
        """Remove every entry, or raise."""
        errors: list[OSError] = []
        for kind in KINDS:
            for folder, _, names in os.walk(os.path.join(self._root, kind), onerror=errors.append):
                for name in filter(entries.is_entry_name, names):
                    try:
                        os.unlink(os.path.join(folder, name))
                    except OSError as error:
                        errors.append(error)
        attempt(os.unlink, os.path.join(self._root, "size"))
        counts.reset(self._files)
        if denied := [error for error in errors if not isinstance(error, FileNotFoundError)]:
            first = f"{denied[0].filename}: {denied[0].strerror}"
            raise SyclinkError(f"{len(denied)} files or folders of the cache remain, as {first}")

    def _evict(self, limit: int) -> int:
        """Remove the least recently used entries until the rest fit. Return the remaining size."""
        files = sorted(file for kind in KINDS for file in self.files(kind))
        total = sum(size for _, size, _ in files)
        if total > limit:
            for _, size, path in files:
                if total <= limit * _TRIM_TO:
                    break
                log.write("cache", f"evicted {path}, to stay under {limit} bytes")
                attempt(os.unlink, path)
                total -= size
        return total


OpenCache = Callable[[], Cache]
"""Returns the process's one cache, creating it on first use. A link without SYCL never calls it."""


def _warn(problem: str) -> None:
    print(f"syclink: warning: {problem}. That costs only speed.", file=sys.stderr)
