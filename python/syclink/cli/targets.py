"""Prints each device target's canonical name. For example, sm_80 and --sm_80 are one target."""

import contextlib

from syclink.cache.store import OpenCache
from syclink.errors import HelpRequest, SyclinkError, UsageError
from syclink.targets.parse import parse_targets
from syclink.toolchain.probe import spelling
from syclink.toolchain.probe.compiler import Compiler
from syclink.toolchain.probe.native import Native

USAGE = "targets SPELLING..."


def run(words: list[str], open_cache: OpenCache) -> int:
    if "-h" in words or "--help" in words:
        raise HelpRequest
    spellings = [word for word in words if word != "--"]
    if not spellings:
        raise UsageError(f"no target; usage: syclink {USAGE}")
    native = Native()
    for target in [target for word in spellings for target in parse_targets(native.expand(word))]:
        complete = target
        if target.is_bare:
            with contextlib.suppress(SyclinkError):  # it stays bare if there is no default
                complete = spelling.with_default_architecture(Compiler.find(open_cache()), target)
        print(complete)
    return 0
