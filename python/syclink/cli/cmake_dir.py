"""Prints the folder of the CMake package, for -DSyclink_DIR=."""

from pathlib import Path

from syclink.cache.store import OpenCache
from syclink.cli import arguments
from syclink.errors import SyclinkError

_FOLDER = "share/cmake/Syclink"


def run(words: list[str], open_cache: OpenCache) -> int:
    arguments.parser("cmake-dir", __doc__).parse_args(words)
    print(package_folder())
    return 0


def package_folder() -> Path:
    """Return the folder of the CMake package that was installed with this code."""
    for prefix in Path(__file__).absolute().parents:
        if (prefix / _FOLDER).is_dir():
            return prefix / _FOLDER
    raise SyclinkError(f"this installation has no {_FOLDER}; install Syclink again with pip")
