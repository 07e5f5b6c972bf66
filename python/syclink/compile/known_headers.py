"""Recognises the compiler's headers whose text a shortcut of the compile relies on."""

import os
from itertools import pairwise

from syclink.cache.keys import file_digest
from syclink.toolchain.probe.dry_run import Command

ARCHITECTURE = "sycl/ext/oneapi/experimental/device_architecture.hpp"
HOST_KERNEL = "sycl/detail/cg_types.hpp"
_COPYABLE = "sycl/detail/is_device_copyable.hpp"
_DIGESTS = {
    ARCHITECTURE: ("ba7a10368a674449",),
    HOST_KERNEL: ("a5850380675b1d7e",),
    _COPYABLE: ("298f17bcca0d9341",),
}  # of icpx 2025.3
_FOLDER_FLAGS = """-I -isystem -cxx-isystem -internal-isystem -internal-externc-isystem -idirafter
-iquote""".split()


def include_folders(compile_pass: Command) -> list[str]:
    """List the folders in which a pass looks for headers, in the order of its search."""
    pairs = list(pairwise(compile_pass))
    joined = [word[2:] for word in compile_pass if word.startswith("-I") and word[2:]]
    return joined + [value for flag in _FOLDER_FLAGS for word, value in pairs if word == flag]


def known_header(compile_pass: Command, name: str) -> str | None:
    """Return the path at which a pass finds a header of the compiler, if we know its text."""
    paths = (f"{folder}/{name}" for folder in include_folders(compile_pass))
    path = next(filter(os.path.isfile, paths), None)
    return path if path and file_digest(path).startswith(_DIGESTS[name]) else None


def has_known_headers(compile_pass: Command) -> bool:
    """Say whether a pass has the release that we know. One header may be the same in several."""
    return all(known_header(compile_pass, name) for name in _DIGESTS)
