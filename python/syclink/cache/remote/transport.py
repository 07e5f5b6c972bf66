"""Defines the interface that each kind of remote storage implements."""

from collections.abc import Iterator
from typing import Protocol

TIMEOUT_SECONDS = 3.0
"""How long a server may take to accept a connection, or to continue a transfer."""
CONNECTIONS = 16
CHUNK_BYTES = 256 << 10


class TransportError(Exception):
    """A request failed. The message is Syclink's own text, so it holds no credential."""


class Transport(Protocol):
    """Stores bytes under keys. Several threads may use it."""

    def get(self, kind: str, key: str) -> Iterator[bytes] | None:
        """Return an entry in chunks as they arrive, or None if there is no such entry."""

    def has(self, kind: str, key: str) -> bool: ...

    def put(self, kind: str, key: str, entry: bytes) -> None: ...


def refusal(status: int) -> TransportError:
    """Return the error for an unexpected HTTP status."""
    from http.client import responses

    advice = "; check the credentials" if status in (401, 403) else ""
    advice = "; redirects are not followed" if 300 <= status < 400 else advice
    return TransportError(f"HTTP {status} {responses.get(status, '')}".strip() + advice)
