"""Defines how both caches store an entry: a checksum of its key and content, then the content."""

import hashlib
import os

from syclink import __version__

UNITS, MODULES, TOOLCHAINS, RECORDS = "units", "modules", "toolchains", "records"
KINDS = (UNITS, MODULES, TOOLCHAINS, RECORDS)
LAYOUT = "v1"
CHECKSUM_SIZE = 32


def versioned(key: str) -> str:
    """Return the key under which this version of Syclink stores an entry.

    Both caches pass every key through here, so no version reads what another one wrote.
    """
    return hashlib.sha256(f"{__version__} {key}".encode()).hexdigest()


def path_of(folder: str, kind: str, key: str) -> str:
    """Return where a cache's folder keeps an entry."""
    return os.path.join(folder, LAYOUT, kind, key[:2], key)


def checksum(key: str, content: bytes) -> bytes:
    digest = hashlib.sha256(key.encode())
    digest.update(content)
    return digest.digest()


def verified(key: str, stored: bytes) -> bytes | None:
    """Return an entry's content, or None if it is damaged or belongs to another key."""
    content = stored[CHECKSUM_SIZE:]
    return content if stored[:CHECKSUM_SIZE] == checksum(key, content) else None


def is_entry_name(name: str) -> bool:
    """Say whether a file name is a key, or a key with the suffix of a lock or a partial write."""
    key = name.partition(".")[0]
    is_key = len(key) == 64 and not key.strip("0123456789abcdef")
    return is_key and (name == key or name.endswith((".lock", ".partial")))
