"""Reads the environment variables that configure the cache."""

import os

from syclink.errors import UsageError

REMOTE_VARIABLE = "SYCLINK_REMOTE_CACHE"
_DEFAULT_SIZE = "5G"
_SIZE_UNITS = {"": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30, "T": 1 << 40}


def size_limit() -> int:
    """Return the cap on the cache's size in bytes, from SYCLINK_CACHE_SIZE."""
    return parse_size("SYCLINK_CACHE_SIZE", os.environ.get("SYCLINK_CACHE_SIZE") or _DEFAULT_SIZE)


def parse_size(name: str, text: str) -> int:
    """Return the bytes of a size such as `500M`. `name` is the setting, for the error."""
    word = text.upper().replace(" ", "").removesuffix("B").removesuffix("I")
    number = word.rstrip("KMGT")
    try:
        size = int(float(number) * _SIZE_UNITS[word[len(number) :]])
    except (ValueError, KeyError, OverflowError):
        size = -1
    if size < 0:
        raise UsageError(f"{name} is '{text}', not a size such as 500M or 5G")
    return size
