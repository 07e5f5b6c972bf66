"""Prints a folder whose `icpx` compiles and links through Syclink, for the front of PATH."""

from syclink.cache.store import OpenCache
from syclink.cli import arguments
from syclink.linkline import handover


def run(words: list[str], open_cache: OpenCache) -> int:
    arguments.parser("wrapper-dir", __doc__).parse_args(words)
    print(handover.WRAPPERS)
    return 0
