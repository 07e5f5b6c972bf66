"""Exits with 1 if a consumer of the shared library OLD would not load with NEW."""

from syclink.audit.comparison import compare, read_build
from syclink.audit.comparison_text import as_text
from syclink.cache.store import OpenCache
from syclink.cli import arguments


def run(words: list[str], open_cache: OpenCache) -> int:
    parser = arguments.parser("diff", __doc__, prints_json=True)
    parser.add_argument("old", metavar="OLD")
    parser.add_argument("new", metavar="NEW")
    parser.add_argument("--format", choices=("text", "json"), type=str.lower)
    chosen = parser.parse_intermixed_args(words)
    comparison = compare(read_build(chosen.old), read_build(chosen.new))
    if chosen.format == "json":
        arguments.print_json(comparison)
    else:
        print(as_text(comparison))
    return int(not comparison["compatible"])
