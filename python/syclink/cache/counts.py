"""Keeps the running counts of hits and misses that `syclink cache` shows."""

import json
import os
from collections import Counter

from syclink.cache.entries import LAYOUT
from syclink.cache.folder import Folder, attempt

HITS, MISSES = "hits", "misses"
REMOTE_HITS, REMOTE_MISSES = "remote hits", "remote misses"
REMOTE_STORED, REMOTE_FAILURES = "remote stored", "remote failures"


def _path(folder: Folder) -> str:
    return os.path.join(folder.path, LAYOUT, "counts")


def read(folder: Folder) -> Counter[str]:
    try:
        with open(_path(folder), "rb") as file:
            return Counter(json.load(file))
    except (OSError, ValueError, TypeError):
        return Counter()


def add(folder: Folder, amounts: dict[str, int]) -> None:
    """Add one link's counts."""
    if (lock := folder.lock(f"{_path(folder)}.lock")) is not None:
        attempt(folder.write, _path(folder), json.dumps(read(folder) + Counter(amounts)).encode())
        os.close(lock)


def reset(folder: Folder) -> None:
    attempt(os.unlink, _path(folder))
