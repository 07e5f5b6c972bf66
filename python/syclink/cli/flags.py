"""Prints flags for a Makefile, quoted for the shell. The link flags suit icpx and g++.

Flags after -- go to the device link alone, so they may be ones that g++ would refuse.
"""

import shlex

from syclink.cache.store import OpenCache
from syclink.driver.line import group, is_option
from syclink.errors import UsageError, print_notes
from syclink.frontend import build_flags
from syclink.linkline import options
from syclink.settings import read_settings
from syclink.toolchain import commands
from syclink.toolchain.probe.compiler import Compiler

USAGE = "flags --compile|--link [options] [-- DEVICE FLAGS...]"
_COMPILE = options.Option("--compile", "", "flags for compiling SYCL sources")
_LINK = options.Option("--link", "", "flags for linking")
_OPTIONS = (_COMPILE, _LINK, *options.LINK_OPTIONS)


def run(words: list[str], open_cache: OpenCache) -> int:
    chosen, device_flags = options.parse(words, _OPTIONS)
    if _COMPILE.is_in(chosen.words) == _LINK.is_in(chosen.words):
        raise UsageError(f"give one of --compile and --link; usage: syclink {USAGE}")
    arguments = group(device_flags)
    if stray := [a[0] for a in arguments if not is_option(a)]:
        raise UsageError(f"'{stray[0]}' is not a flag; usage: syclink {USAGE}")
    flags = map(options.driver_flag, arguments)
    settings = read_settings(chosen.without(_COMPILE, _LINK).plus(*flags))
    compiler = Compiler.find(open_cache(), chosen.compiler)
    if _COMPILE.is_in(chosen.words):
        print_notes(commands.compile_notes(compiler, settings.device))
        print(shlex.join(build_flags.compile_flags(compiler, settings, True) + device_flags))
    else:
        print(shlex.join(build_flags.link_flags(compiler, settings)))
    return 0
