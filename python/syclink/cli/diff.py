"""Exits with 1 if a consumer of the shared library OLD would not load with NEW.

Given two wheels, it compares each of their shared libraries.
"""

import os

from syclink.audit.comparison import compare, read_build
from syclink.audit.comparison_text import as_text, wheels_as_text
from syclink.audit.gather import is_wheel
from syclink.audit.wheel_comparison import compare_wheels
from syclink.cache.store import OpenCache
from syclink.cli import arguments
from syclink.errors import UsageError
from syclink.scratch import Scratch


def run(words: list[str], open_cache: OpenCache) -> int:
    parser = arguments.parser("diff", __doc__, prints_json=True)
    parser.add_argument("old", metavar="OLD")
    parser.add_argument("new", metavar="NEW")
    parser.add_argument("--format", choices=("text", "json"), type=str.lower)
    chosen = parser.parse_intermixed_args(words)
    old, new = chosen.old, chosen.new
    if is_wheel(old) and is_wheel(new):
        with Scratch() as folder:
            comparison, to_text = compare_wheels(old, new, folder), wheels_as_text
    elif (is_wheel(old) or is_wheel(new)) and all(map(os.path.exists, (old, new))):
        raise UsageError("give two shared libraries or two wheels, not one of each")
    else:
        comparison, to_text = compare(read_build(old, old), read_build(new, new)), as_text
    if chosen.format == "json":
        arguments.print_json(comparison)
    else:
        print(to_text(comparison))
    return int(not comparison["compatible"])
