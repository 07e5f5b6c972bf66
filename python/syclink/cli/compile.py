"""Runs a compile command, and if it has -fsycl, runs its device and host passes side by side.

The SYCL compiler takes the place of a driver that cannot compile SYCL, such as g++.
"""

# Every compile of a build may start here, so what only SYCL needs is imported when it is needed.
from __future__ import annotations

import os

from syclink import process
from syclink.driver.line import DriverLine
from syclink.errors import UsageError
from syclink.linkline import options

TYPE_CHECKING = False
if TYPE_CHECKING:
    from syclink.cache.store import OpenCache

USAGE = "compile [--compiler PATH] -- [LAUNCHER...] DRIVER ARGS..."
_DRIVER = options.Option("--driver", "PATH")
_KEEP_DRIVER = options.Option("--keep-driver")  # the driver compiles SYCL itself
_OPTIONS = (options.COMPILER, _DRIVER, _KEEP_DRIVER)


def run(words: list[str], open_cache: OpenCache) -> int:
    chosen, command = options.parse(words, _OPTIONS)
    while command and "=" in command[0] and command[0].partition("=")[0].isidentifier():
        name, _, value = command.pop(0).partition("=")  # a launcher meant for the shell
        os.environ[name] = value
    if not command:
        raise UsageError(f"no compile command; usage: syclink {USAGE}")
    # A compiler launcher may have options of its own, so the build file names the driver.
    drivers = _DRIVER.values(chosen.words)
    start = next((at for at, word in enumerate(command) if word in drivers), 0)
    line = DriverLine.of_command(command[start:])
    if not line.sycl:
        return process.replace_with(command)
    from syclink.frontend.sycl_compile import compile_sycl

    launcher = command[:start] + line.program[:-1]
    compiler = None if _KEEP_DRIVER.is_in(chosen.words) else chosen.compiler
    return compile_sycl(launcher, line.with_program(line.program[-1]), compiler, open_cache())
