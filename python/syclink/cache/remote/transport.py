"""The one interface to a remote cache's storage."""

from collections.abc import Iterator
from typing import Protocol

TIMEOUT_SECONDS = 3.0
"""For a server to accept a connection, or to go on with a transfer."""
CONNECTIONS = 16
CHUNK_BYTES = 256 << 10


class TransportError(Exception):
    """A request failed. The message is in our own words, so it holds no credential."""


class Transport(Protocol):
    """Stores bytes under keys. Several threads may use it."""

    def get(self, kind: str, key: str) -> Iterator[bytes] | None:
        """Return an entry in pieces as they arrive, or None if there is none."""

    def has(self, kind: str, key: str) -> bool: ...

    def put(self, kind: str, key: str, entry: bytes) -> None: ...


def refusal(status: int) -> TransportError:
    """Return the error for an HTTP status that was not hoped for."""
    from http.client import responses

    advice = "; check the credentials" if status in (401, 403) else ""
    advice = "; redirects are not followed" if 300 <= status < 400 else advice
    return TransportError(f"HTTP {status} {responses.get(status, '')}".strip() + advice)
