"""Runs a compiler's command through Syclink, as syclink-icpx does for icpx.

A SYCL compile's device and host passes run side by side, and a link is run as by `syclink link`.
The SYCL compiler takes the place of a driver that cannot compile SYCL, such as g++.
"""

# Every compile of a build may start here, so what only SYCL needs is imported when it is needed.
from __future__ import annotations

import os

from syclink import process
from syclink.driver import stand_in
from syclink.driver.discovery import with_real_compiler
from syclink.driver.line import DriverLine, flatten
from syclink.errors import UsageError
from syclink.linkline import handover, options, response

TYPE_CHECKING = False
if TYPE_CHECKING:
    from syclink.cache.store import OpenCache

USAGE = "compile [--compiler PATH] -- [LAUNCHER...] DRIVER ARGS..."
_DRIVER = options.Option("--driver", "PATH")
_KEEP_DRIVER = options.Option("--keep-driver")  # the driver compiles SYCL itself
_MESON_STUB = options.Option("--meson-stub", "FILE")
_OPTIONS = (options.COMPILER, _DRIVER, _KEEP_DRIVER, _MESON_STUB)


def run(words: list[str], open_cache: OpenCache) -> int:
    chosen, given = options.parse(words, _OPTIONS)
    while given and "=" in given[0] and given[0].partition("=")[0].isidentifier():
        name, _, value = given.pop(0).partition("=")  # a launcher meant for the shell
        os.environ[name] = value
    if not given:
        raise UsageError(f"no compile command; usage: syclink {USAGE}")
    if stand_in.PROBE in given:
        print(stand_in.NAME)
        return 0
    # A compiler launcher may have options of its own, so the build file names the driver.
    drivers = _DRIVER.values(chosen.words)
    start = next((at for at, word in enumerate(given) if word in drivers), 0)
    command = with_real_compiler(given[start:], chosen.compiler)
    if stands_in := command != given[start:]:
        stand_in.count_nesting()
    if stub := _MESON_STUB.last(chosen.words):
        from syclink.frontend import meson_compiles

        command = meson_compiles.generator_command(command, stub)
    line = DriverLine.of_command(command)
    more_inputs = []
    if line.has_flag(handover.MACRO, "-include-pch"):
        from syclink.compile import precompiled_headers
        from syclink.frontend import source_options

        more_inputs = source_options.inherited_files(line)
        line = precompiled_headers.as_text(source_options.applied(line, open_cache()))
        command = response.fit(line.program, flatten(line.arguments))
    if line.links and not line.precompiles_header:
        from syclink.cli import link

        compiler = chosen.without(_DRIVER, _KEEP_DRIVER).words
        return link.run([*compiler, "--", *given[:start], *command], open_cache)
    is_cached = stands_in and stand_in.calling_cache()
    if line.sycl:
        from syclink.frontend.sycl_compile import compile_sycl

        launcher = given[:start] + line.program[:-1]
        compiler_option = None if stands_in or _KEEP_DRIVER.is_in(chosen.words) else chosen.compiler
        line = line.with_program(line.program[-1])
        status = compile_sycl(launcher, line, compiler_option, open_cache())
    elif is_cached:
        status = process.call(command)
    else:
        return process.replace_with([*given[:start], *command])
    if not status and more_inputs and line.dependency_file:
        from syclink.linkline import depfile

        depfile.add(line.dependency_file, more_inputs)
    if not status and is_cached:
        from syclink.compile import outer_cache

        outer_cache.tell_identity(line)
    if not status and stub:
        meson_compiles.finish_generator(line, stub)
    return status
