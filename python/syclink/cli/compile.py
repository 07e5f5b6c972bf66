"""`syclink compile`: runs a compile with the SYCL compiler in the driver's place."""

from syclink import process
from syclink.cache.store import OpenCache
from syclink.errors import UsageError
from syclink.linkline import handover, options
from syclink.toolchain.compiler import Compiler
from syclink.toolchain.driver_line import DriverLine, flatten

_USAGE = "usage: syclink compile [--compiler PATH] -- [LAUNCHER...] DRIVER ARGS..."
_ABOUT = """Runs a compile command. If it has -fsycl, the SYCL compiler takes the driver's place,
and flags that only the driver knows are left out. CMake and Meson use this where the project's
compiler is g++."""
_DRIVER = options.Option("--driver", "PATH")


def run(words: list[str], open_cache: OpenCache) -> int:
    if words[:1] in (["-h"], ["--help"]):
        print(f"{_USAGE}\n\n{_ABOUT}")
        return 0
    chosen, command = options.parse(words, [_DRIVER])
    if not command:
        raise UsageError(f"no compile command; {_USAGE}")
    # A launcher may have options of its own, so the build file says which word is the driver.
    start = command.index(named) if (named := _DRIVER.last(chosen.words) or "") in command else 0
    line = DriverLine.of_command(command[start:])
    if not line.sycl:
        return process.replace_with(command)
    launcher = command[:start] + line.program[:-1]
    if line.precompiles_header:  # for the sources that are not SYCL
        host = [a for a in line.arguments if not line.is_for_device_link(a)]
        words = [word for word in flatten(host) if not handover.is_hook_flag(word)]
        return process.replace_with([*launcher, line.program[-1], *words])
    compiler = Compiler.find(open_cache(), chosen.compiler)
    return process.call(launcher + compiler.command_in_place_of(line))
