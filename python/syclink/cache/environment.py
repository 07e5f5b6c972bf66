"""Reads the environment variables that configure the cache."""

import os

from syclink.cache import REMOTE_VARIABLE
from syclink.errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from syclink.cache.remote.address import Address

_DEFAULT_SIZE = "5G"
_SIZE_UNITS = {"": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30, "T": 1 << 40}


def remote_address() -> "Address | None":
    """Return the remote cache's address, if one is set. Raises UsageError for a mistake in it."""
    if not os.environ.get(REMOTE_VARIABLE, "").strip():
        return None
    from syclink.cache.remote.address import read_address

    return read_address()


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
