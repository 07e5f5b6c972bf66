"""Runs a compile command. If it has -fsycl, the SYCL compiler takes the driver's place."""

from syclink import process
from syclink.cache.store import OpenCache
from syclink.compile import compile_line
from syclink.driver.discovery import sycl_compiler_behind
from syclink.driver.line import DriverLine, flatten
from syclink.errors import UsageError
from syclink.linkline import options, response
from syclink.toolchain import commands
from syclink.toolchain.probe.compiler import Compiler

USAGE = "compile [--compiler PATH] -- [LAUNCHER...] DRIVER ARGS..."
_DRIVER = options.Option("--driver", "PATH")
_KEEP_DRIVER = options.Option("--keep-driver")  # the driver compiles SYCL itself
_OPTIONS = (options.COMPILER, _DRIVER, _KEEP_DRIVER)


def run(words: list[str], open_cache: OpenCache) -> int:
    chosen, command = options.parse(words, _OPTIONS)
    if not command:
        raise UsageError(f"no compile command; usage: syclink {USAGE}")
    # A compiler launcher may have options of its own, so the build file names the driver.
    start = command.index(named) if (named := _DRIVER.last(chosen.words) or "") in command else 0
    line = DriverLine.of_command(command[start:])
    if not line.sycl:
        return process.replace_with(command)
    launcher = command[:start] + line.program[:-1]
    if line.precompiles_header:
        return _precompile(launcher, compile_line.host_only(line))
    line = compile_line.without_precompiled_header(line)
    if _KEEP_DRIVER.is_in(chosen.words):
        return process.call(_command(launcher, line))
    if not sycl_compiler_behind(line.program[-1]):
        line = compile_line.without_profiling(line)
    compiler = Compiler.find(open_cache(), chosen.compiler)
    return process.call(launcher + commands.in_place_of(compiler, line.program[-1], line.arguments))


def _command(launcher: list[str], line: DriverLine) -> list[str]:
    return response.fit([*launcher, line.program[-1]], flatten(line.arguments))


def _precompile(launcher: list[str], line: DriverLine) -> int:
    """Precompile a SYCL target's header as plain C++, or an empty header if it needs SYCL.

    The SYCL sources include the header's source, so they report any mistake in it.
    """
    result = process.capture(_command(launcher, line))
    if result.status:
        return process.call(_command(launcher, compile_line.of_empty_header(line)))
    return 0
