"""Keeps the running counts of hits and misses that `syclink cache` shows."""

import os

from syclink.cache.entries import LAYOUT
from syclink.cache.folder import Folder, attempt

HITS, MISSES = "hits", "misses"
REMOTE_HITS, REMOTE_MISSES = "remote hits", "remote misses"
REMOTE_STORED, REMOTE_FAILURES = "remote stored", "remote failures"
_NAMES = (HITS, MISSES, REMOTE_HITS, REMOTE_MISSES, REMOTE_STORED, REMOTE_FAILURES)
_WIDTH = 20


def _path(folder: Folder) -> str:
    return os.path.join(folder.path, LAYOUT, "counts")


def _parse(content: bytes) -> dict[str, int]:
    words = content.split()
    if len(words) != len(_NAMES) or not all(word.isdigit() for word in words):
        return dict.fromkeys(_NAMES, 0)
    return dict(zip(_NAMES, map(int, words), strict=True))


def read(folder: Folder) -> dict[str, int]:
    try:
        with open(_path(folder), "rb") as file:
            return _parse(file.read(_WIDTH * len(_NAMES)))
    except OSError:
        return _parse(b"")


def add(folder: Folder, amounts: dict[str, int]) -> None:
    """Add one link's counts."""
    descriptor = folder.lock(_path(folder))
    if descriptor is not None:
        # Read through the lock's own descriptor: on NFS, closing another would release the lock.
        try:
            before = _parse(os.read(descriptor, _WIDTH * len(_NAMES)))
            text = "".join(f"{before[name] + amounts.get(name, 0):<{_WIDTH}}" for name in _NAMES)
            os.pwrite(descriptor, text.encode(), 0)
        except OSError:
            pass
        finally:
            os.close(descriptor)


def reset(folder: Folder) -> None:
    attempt(os.unlink, _path(folder))
