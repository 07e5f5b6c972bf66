"""Tunes malloc for the compiler's passes and the host linker.

They grow their heaps steadily. Large steps, in huge pages, spare them most page faults.
"""

import os
import resource

_TUNABLES = "GLIBC_TUNABLES"
_ALLOCATOR = {
    "hugetlb": 1,
    "top_pad": 64 << 20,
    "mmap_threshold": 32 << 20,
    "trim_threshold": 1 << 30,
}


def tuned_environment() -> dict[str, str] | None:
    """Return the environment with malloc tuned. None if the user has set that, or a limit."""
    given = os.environ.get(_TUNABLES, "")
    is_chosen = any(name.startswith("MALLOC_") or name == "LD_PRELOAD" for name in os.environ)
    has_limit = resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY
    if is_chosen or has_limit or "glibc.malloc" in given:
        return None
    settings = (f"glibc.malloc.{name}={value}" for name, value in _ALLOCATOR.items())
    return os.environ | {_TUNABLES: ":".join(filter(None, (given, *settings)))}
