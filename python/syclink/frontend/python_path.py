"""Uses PYTHONPATH only for what Syclink's own Python lacks, since it may be meant for another."""

import os
import sys

import syclink

_DEPENDENCIES = "llvmlite lz4 elftools xxhash zstandard msgpack yaml urllib3 botocore".split()


def _folders() -> list[str]:
    return [folder for folder in os.environ.get("PYTHONPATH", "").split(":") if folder]


def _holding(package: str, folders: list[str]) -> list[str]:
    return [folder for folder in folders if os.path.isdir(os.path.join(folder, package))]


def add_missing_dependencies() -> None:
    """Append to `sys.path` the folders of PYTHONPATH with dependencies that are nowhere else."""
    for package in _DEPENDENCIES if _folders() else ():
        if not _holding(package, sys.path):
            sys.path += _holding(package, _folders())[:1]


def own_command() -> list[str]:
    """Return a command that runs this Syclink, and ignores Python's variables if it can."""
    home = os.path.realpath(os.path.dirname(syclink.__path__[0]))
    needs_path = home in map(os.path.realpath, _folders())
    return [sys.executable, *([] if needs_path else ["-E"]), "-P", "-m", "syclink"]
