"""`syclink diff`: says whether the consumers of one build of a library load with another."""

import argparse
import json

from syclink.audit.comparison import compare, read_build
from syclink.audit.comparison_text import as_text
from syclink.cache.store import OpenCache

_JSON_VERSION = 1


def run(words: list[str], open_cache: OpenCache) -> int:
    parser = argparse.ArgumentParser(
        prog="syclink diff",
        description="Compares two builds of a shared library. Exits with 1 if a consumer of OLD "
        "would not load with NEW. Needs no compiler.",
    )
    parser.add_argument("old", metavar="OLD")
    parser.add_argument("new", metavar="NEW")
    parser.add_argument("--format", choices=("text", "json"), default="text", type=str.lower)
    parser.add_argument(
        "--json", dest="format", action="store_const", const="json", help="--format json"
    )
    chosen = parser.parse_intermixed_args(words)
    comparison = compare(read_build(chosen.old), read_build(chosen.new))
    if chosen.format == "json":
        print(json.dumps({"version": _JSON_VERSION, **comparison}, indent=2))
    else:
        print(as_text(comparison))
    return int(not comparison["compatible"])
