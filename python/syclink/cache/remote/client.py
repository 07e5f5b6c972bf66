"""Fetches and stores one link's entries in the background, and gives up on a server that fails.

A remote cache that is down, slow, full or corrupt never raises. It sets `RemoteCache.problem`.
"""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence

from syclink import limits, log
from syclink.cache import counts, entries
from syclink.cache.entries import UNITS
from syclink.cache.remote.address import HTTP, S3, Address
from syclink.cache.remote.transport import CONNECTIONS, Transport, TransportError

# A link has a time budget for waiting on the server. Each valid response extends it by a fixed time
# plus a time for each byte. Bytes still in transit extend it provisionally, up to a limit.
_WAIT_BUDGET_SECONDS = 4.0
_SECONDS_PER_ANSWER = 0.02
_SECONDS_PER_BYTE = 1 / (1 << 20)
_MAX_PROVISIONAL_SECONDS = 4.0
_POLL_SECONDS = 0.05


class Fetch:
    """A request for an entry. When it is done, `content` is None unless a valid entry arrived."""

    def __init__(self) -> None:
        self.content: bytes | None = None
        self.answered = threading.Event()


def open_transport(address: Address) -> Transport:
    """Create the transport for an address, importing its library. This makes no request."""
    try:
        if address.kind == HTTP:
            from syclink.cache.remote.http_transport import HttpTransport

            return HttpTransport(address)
        if address.kind == S3:
            from syclink.cache.remote.s3_transport import S3Transport

            return S3Transport(address)
    except ImportError:
        package = "syclink[s3]" if address.kind == S3 else "urllib3"
        raise TransportError(f"a library is missing; run pip install '{package}'") from None
    from syclink.cache.remote.folder_transport import FolderTransport

    return FolderTransport(address)


class RemoteCache:
    """One link's client for the remote cache. It is thread-safe."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self.problem = ""
        """The first thing that went wrong, described without any credential."""
        self.counts: Counter[str] = Counter()
        self._transport: Transport | None = None
        self._reads, self._writes = True, address.writes
        self._lock = threading.Condition()
        self._queue: deque[Callable[[Transport], None]] = deque()
        self._deferred: list[Callable[[Transport], None]] = []
        self._workers = self._waits = self._unconfirmed_bytes = 0
        self._seconds_left, self._waiting_since = _WAIT_BUDGET_SECONDS, 0.0

    def fetch(self, kind: str, key: str, what: str) -> Fetch:
        """Start to fetch an entry."""
        fetch, key = Fetch(), entries.versioned(key)

        def work(transport: Transport) -> None:
            try:
                if self._reads:
                    fetch.content = self._download(transport, kind, key, what)
            except Exception as error:
                self._fail(f"cannot be read: {_safe_description(error)}", stops_reads=True)
            finally:
                self._count_wait(-1)
                fetch.answered.set()

        if self._is_open():
            self._count_wait(1)
            self._submit(work)
        return fetch

    def is_done(self, fetch: Fetch) -> bool:
        """Say whether a fetch has been answered or abandoned."""
        return fetch.answered.is_set() or not self._has_time_left()

    def result(self, fetch: Fetch) -> bytes | None:
        while not self.is_done(fetch):
            fetch.answered.wait(_POLL_SECONDS)
        return fetch.content

    def fetch_all(self, kind: str, keys: Sequence[str], what: str) -> dict[str, bytes]:
        """Return the entries that exist among `keys`. If the first few all miss, ask no more."""
        found: dict[str, bytes] = {}
        for wave in (keys[:CONNECTIONS], keys[CONNECTIONS:]):
            fetches = {key: self.fetch(kind, key, what) for key in wave}
            found |= {key: got for key, fetch in fetches.items() if (got := self.result(fetch))}
            if not found:
                break
        return found

    def store(self, kind: str, key: str, content: bytes, unless_present: bool = False) -> None:
        """Start to store an entry, if writing is on."""
        key = entries.versioned(key)

        def work(transport: Transport) -> None:
            try:
                if self._writes and unless_present and transport.has(kind, key):
                    self._extend_budget(0)
                elif self._writes:
                    self._upload(transport, kind, key, content)
            except Exception as error:
                self._fail(f"cannot be written: {_safe_description(error)}", stops_reads=False)

        if self._writes and len(content) > limits.REMOTE_ENTRY_BYTES:
            log.write("remote", f"not stored {kind}/{key}: it is too large")
        elif self._writes and kind != UNITS:
            # Deferred, as the link may still fork, which is unsafe while a thread is importing.
            self._deferred.append(work)
        elif self._writes and self._is_open():
            self._submit(work)

    def finish(self) -> None:
        """Wait for what is still being stored, within the time that is left."""
        while self._deferred and self._writes and self._is_open():
            self._submit(self._deferred.pop())
        self._count_wait(1)
        with self._lock:
            while self._workers and self._writes and self._has_time_left():
                self._lock.wait(_POLL_SECONDS)
        self._count_wait(-1)

    def _download(self, transport: Transport, kind: str, key: str, what: str) -> bytes | None:
        chunks, received, size = transport.get(kind, key), [], 0
        try:
            for chunk in chunks or ():
                received.append(chunk)
                size += len(chunk)
                self._count_in_transit(len(chunk))
                if size > limits.REMOTE_ENTRY_BYTES + entries.CHECKSUM_SIZE:
                    raise TransportError(f"an entry is over {limits.REMOTE_ENTRY_BYTES >> 20} MiB")
                if not self._reads:
                    return None
            content = entries.verified(key, b"".join(received))
            if content is not None or chunks is None:
                self._extend_budget(size)
            else:
                self._note(f"has an entry that is damaged or is another key's, at {key}")
        finally:
            self._count_in_transit(-size)
        log.write("remote", f"{'miss' if content is None else 'hit'} {kind}/{key} {what}")
        self._count(kind, counts.REMOTE_MISSES if content is None else counts.REMOTE_HITS)
        return content

    def _upload(self, transport: Transport, kind: str, key: str, content: bytes) -> None:
        self._count_in_transit(len(content))
        try:
            transport.put(kind, key, entries.checksum(key, content) + content)
            self._extend_budget(len(content))
        finally:
            self._count_in_transit(-len(content))
        log.write("remote", f"stored {kind}/{key}, {len(content)} bytes")
        self._count(kind, counts.REMOTE_STORED)

    def _is_open(self) -> bool:
        with self._lock:
            if self._transport is None and self._reads:
                try:
                    self._transport = open_transport(self.address)
                except TransportError as error:
                    self._fail(f"cannot be used: {error}", stops_reads=True)
            return self._reads

    def _submit(self, work: Callable[[Transport], None]) -> None:
        with self._lock:
            self._queue.append(work)
            if self._workers < CONNECTIONS:
                self._workers += 1
                # Not an executor: Python joins its threads at exit, and a request may be stuck.
                threading.Thread(target=self._work_off_queue, daemon=True).start()

    def _work_off_queue(self) -> None:
        while True:
            with self._lock:
                if not self._queue or self._transport is None:
                    self._workers -= 1
                    self._lock.notify_all()
                    return
                work = self._queue.popleft()
            work(self._transport)

    def _count_wait(self, change: int) -> None:
        """Begin or end a wait. Overlapping waits are charged to the budget only once."""
        with self._lock:
            now = time.monotonic()
            self._seconds_left -= now - self._waiting_since if self._waits else 0
            self._waits, self._waiting_since = self._waits + change, now

    def _has_time_left(self) -> bool:
        with self._lock:
            self._count_wait(0)
            provisional = min(self._unconfirmed_bytes * _SECONDS_PER_BYTE, _MAX_PROVISIONAL_SECONDS)
            if self._reads and self._seconds_left + provisional < 0:
                self._fail("is too slow", stops_reads=True)
            return self._reads

    def _extend_budget(self, size: int) -> None:
        with self._lock:
            self._seconds_left += _SECONDS_PER_ANSWER + size * _SECONDS_PER_BYTE

    def _count_in_transit(self, size: int) -> None:
        with self._lock:
            self._unconfirmed_bytes += size

    def _count(self, kind: str, name: str) -> None:
        with self._lock:
            self.counts[name] += kind == UNITS

    def _note(self, problem: str) -> None:
        with self._lock:
            self.problem = self.problem or problem
            self.counts[counts.REMOTE_FAILURES] = 1
        log.write("remote", f"{self.address.location} {problem}")

    def _fail(self, problem: str, stops_reads: bool) -> None:
        with self._lock:
            self._note(problem)
            self._reads, self._writes = self._reads and not stops_reads, False


def _safe_description(error: Exception) -> str:
    """Describe an error without its own message, which may quote a credential."""
    if isinstance(error, TransportError):
        return str(error)
    return (isinstance(error, OSError) and error.strerror) or type(error).__name__
