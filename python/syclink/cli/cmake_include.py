"""`syclink cmake-include`: prints the file that puts an unchanged CMake project on Syclink."""

import argparse
from pathlib import Path

from syclink.cache.store import OpenCache
from syclink.errors import SyclinkError

_FILE = "share/cmake/Syclink/SyclinkInclude.cmake"


def run(words: list[str], open_cache: OpenCache) -> int:
    argparse.ArgumentParser(
        prog="syclink cmake-include",
        description="Prints the path of a file for -DCMAKE_PROJECT_TOP_LEVEL_INCLUDES=, "
        "which puts an unchanged project on Syclink.",
    ).parse_args(words)
    for prefix in Path(__file__).absolute().parents:
        if (prefix / _FILE).is_file():
            print(prefix / _FILE)
            return 0
    raise SyclinkError(f"this installation has no {_FILE}; install Syclink again with pip")
