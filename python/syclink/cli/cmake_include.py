"""`syclink cmake-include`: prints the file that makes an unchanged CMake project use Syclink."""

import argparse

from syclink.cache.store import OpenCache
from syclink.cli.cmake_dir import package_folder


def run(words: list[str], open_cache: OpenCache) -> int:
    argparse.ArgumentParser(
        prog="syclink cmake-include",
        description="Prints the path of a file for -DCMAKE_PROJECT_TOP_LEVEL_INCLUDES=, "
        "which makes an unchanged project use Syclink.",
    ).parse_args(words)
    print(package_folder() / "SyclinkInclude.cmake")
    return 0
