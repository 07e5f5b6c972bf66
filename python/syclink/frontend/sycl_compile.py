"""Turns a build's SYCL compile into a command for the SYCL compiler, and runs that."""

import os

from syclink import process
from syclink.cache.store import Cache
from syclink.compile import precompiled_headers
from syclink.compile.command import run_compile
from syclink.compile.steps import DevicePass
from syclink.driver import recorded_options
from syclink.driver.discovery import sycl_compiler_behind
from syclink.driver.line import DriverLine, flatten
from syclink.linkline import options, response
from syclink.toolchain.probe.dry_run import DryRun

# Instrumented code calls its own compiler's runtime library, and writes that compiler's format.
_PROFILING = ("--coverage", "-coverage", "-ftest-coverage", "-fprofile-", "-fbranch-probabilities")


def compile_sycl(launcher: list[str], line: DriverLine, compiler: str | None, cache: Cache) -> int:
    """Run a compile. `compiler` is from --compiler, or None if the driver must not be replaced."""
    if line.precompiles_header:
        return precompiled_headers.precompile(launcher, line)
    line = precompiled_headers.as_text(line)
    is_sycl_driver = sycl_compiler_behind(line.program[-1]) is not None
    is_named = compiler or os.environ.get("SYCLINK_COMPILER", "").strip()
    if compiler is not None and (is_named or not is_sycl_driver):
        from syclink.toolchain import commands
        from syclink.toolchain.probe.compiler import Compiler

        kept = [a for a in line.arguments if is_sycl_driver or not a[0].startswith(_PROFILING)]
        found = Compiler.find(cache, compiler)
        line = DriverLine.of_command(commands.in_place_of(found, line.program[-1], kept))
    # The driver is now the chosen compiler, so no later step may take another from the environment.
    os.environ.pop("SYCLINK_COMPILER", None)
    line = recorded_options.applied_to_own_backend(line)
    if options.is_disabled():
        return process.call(response.fit([*launcher, *line.program], flatten(line.arguments)))
    return run_compile(launcher, line, cache, backend_by_units)


def backend_by_units(
    line: DriverLine, cache: Cache, folder: str, run: DryRun, device: DevicePass
) -> bool:
    """Call `finish_images`, whose imports would slow the compiles that do not need it."""
    from syclink.frontend.finished_images import finish_images

    return finish_images(line, cache, folder, run, device)
