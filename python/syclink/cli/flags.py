"""syclink flags"""

import shlex

from syclink import cache
from syclink.errors import UsageError
from syclink.linkline import driver, handover, options
from syclink.run import build_flags
from syclink.run.settings import read_settings
from syclink.toolchain.compiler import Compiler, find_compiler

_USAGE = "flags --compile|--link [options] [-- DEVICE FLAGS...]"
_ABOUT = """Prints flags for a Makefile, quoted for the shell. The link flags suit icpx and g++.
Flags after -- go to the device link alone, so they may be ones that g++ would refuse."""
_EXTRA = {
    "--compile": ("", "flags for compiling SYCL sources"),
    "--link": ("", "flags for linking"),
}


def run(words: list[str]) -> int:
    if "-h" in words or "--help" in words:
        print(options.describe(_USAGE, _ABOUT, _EXTRA))
        return 0
    chosen, device_flags = options.parse(words, _EXTRA)
    if ("--compile" in chosen) == ("--link" in chosen):
        raise UsageError(f"give one of --compile and --link; usage: syclink {_USAGE}")
    arguments = driver.group(device_flags)
    if stray := [a[0] for a in arguments if not driver.is_option(a)]:
        raise UsageError(f"'{stray[0]}' is no flag; usage: syclink {_USAGE}")
    kept = [word for word in chosen.words if word not in _EXTRA]
    link_options = options.Options([*kept, *map(handover.driver_flag, arguments)])
    settings = read_settings(link_options, [])
    compiler = Compiler(find_compiler(chosen.last("--compiler")), cache.Cache())
    if "--compile" in chosen:
        print(shlex.join(build_flags.compile_flags(compiler, settings) + device_flags))
    else:
        print(shlex.join(build_flags.link_flags(compiler, settings, link_options)))
    return 0
