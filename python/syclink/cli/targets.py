"""`syclink targets`: prints the canonical names of device targets."""

import contextlib

from syclink.cache.store import OpenCache
from syclink.errors import SyclinkError, UsageError
from syclink.targets.parse import parse_targets
from syclink.toolchain.probe import spelling
from syclink.toolchain.probe.compiler import Compiler

_USAGE = "usage: syclink targets SPELLING..."
_ABOUT = """Prints each target's canonical name on a line. For example, sm_80, --sm_80 and
nvptx64-nvidia-cuda--sm_80 are the same target."""


def run(words: list[str], open_cache: OpenCache) -> int:
    if "-h" in words or "--help" in words:
        print(f"{_USAGE}\n\n{_ABOUT}")
        return 0
    spellings = [word for word in words if word != "--"]
    if not spellings:
        raise UsageError(f"no target; {_USAGE}")
    for target in [target for word in spellings for target in parse_targets(word)]:
        complete = target
        if target.is_bare:
            with contextlib.suppress(SyclinkError):  # it stays bare if there is no default
                complete = spelling.with_default_architecture(Compiler.find(open_cache()), target)
        print(complete)
    return 0
