"""Prints a path for -DCMAKE_PROJECT_TOP_LEVEL_INCLUDES=, which makes a project use Syclink."""

from syclink.cache.store import OpenCache
from syclink.cli import arguments
from syclink.cli.cmake_dir import package_folder


def run(words: list[str], open_cache: OpenCache) -> int:
    arguments.parser("cmake-include", __doc__).parse_args(words)
    print(package_folder() / "SyclinkInclude.cmake")
    return 0
