"""Recognises the compiler's headers whose text a shortcut of the compile relies on."""

import os
from itertools import pairwise

from syclink.cache.keys import file_digest
from syclink.toolchain.probe.dry_run import Command

ARCHITECTURE = "sycl/ext/oneapi/experimental/device_architecture.hpp"
HOST_KERNEL = "sycl/detail/cg_types.hpp"
_DIGESTS = {
    ARCHITECTURE: ("ba7a10368a674449",),
    HOST_KERNEL: ("a5850380675b1d7e",),
}  # of icpx 2025.3


def known_header(compile_pass: Command, name: str) -> str | None:
    """Return the path at which a pass finds a header of the compiler, if we know its text."""
    flags = ("-I", "-isystem", "-cxx-isystem", "-internal-isystem")
    pairs = list(pairwise(compile_pass))
    folders = [value for flag in flags for word, value in pairs if word == flag]
    folders[:0] = (word[2:] for word in compile_pass if word.startswith("-I") and word[2:])
    path = next(filter(os.path.isfile, (f"{folder}/{name}" for folder in folders)), None)
    return path if path and file_digest(path).startswith(_DIGESTS[name]) else None
