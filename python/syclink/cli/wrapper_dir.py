"""Prints a folder whose `icpx` is syclink-icpx, for the front of PATH."""

from syclink.cache.store import OpenCache
from syclink.cli import arguments
from syclink.frontend.wrapper_folder import make_wrapper_folder


def run(words: list[str], open_cache: OpenCache) -> int:
    arguments.parser("wrapper-dir", __doc__).parse_args(words)
    print(make_wrapper_folder(open_cache().folder))
    return 0
