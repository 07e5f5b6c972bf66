"""syclink compile"""

from syclink import cache, process
from syclink.errors import UsageError
from syclink.linkline import driver, handover, options
from syclink.run import plain
from syclink.toolchain.compiler import Compiler, find_compiler

_USAGE = "usage: syclink compile [--compiler PATH] -- [LAUNCHER...] DRIVER ARGS..."
_ABOUT = """Runs a compile command. If it has -fsycl, the SYCL compiler takes the driver's place,
and flags that only the driver knows are left out. CMake and Meson use this where the project's
compiler is g++."""


def run(words: list[str]) -> int:
    if words[:1] in (["-h"], ["--help"]):
        print(f"{_USAGE}\n\n{_ABOUT}")
        return 0
    chosen, command = options.parse(words, {"--driver": ("PATH", "")})
    if not command:
        raise UsageError(f"no compile command; {_USAGE}")
    # A launcher may have options of its own, so the build file says which word is the driver.
    start = command.index(named) if (named := chosen.last("--driver")) in command else 0
    line = driver.DriverLine.of_command(command[start:])
    if not line.sycl:
        return process.replace_with(command)
    launcher = command[:start] + line.program[:-1]
    if ("-x", "c++-header") in line.arguments:  # precompiled for the sources that are not SYCL
        host = [a for a in line.arguments if not line.is_for_device_link(a)]
        words = [word for word in driver.flatten(host) if not handover.is_hook_flag(word)]
        return process.replace_with([*launcher, line.program[-1], *words])
    compiler = Compiler(find_compiler(chosen.last("--compiler")), cache.Cache())
    return process.call(launcher + plain.swapped(compiler, line.program[-1], line.arguments))
