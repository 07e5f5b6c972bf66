"""Hands work to the SYCL compiler itself: the sources on a link line, or the whole link."""

import os

from syclink.cache.store import Cache
from syclink.compile import side_files, unique_prefix
from syclink.compile.command import run_compile
from syclink.driver import flag_table
from syclink.driver.line import Argument, DriverLine, flatten, is_language
from syclink.errors import ReportedError, print_notes
from syclink.frontend.sycl_compile import backend_by_units
from syclink.linkline import handover, response
from syclink.linkline.options import LinkOptions
from syclink.settings import read_settings
from syclink.targets.target import SPIR64
from syclink.toolchain import commands
from syclink.toolchain.probe.compiler import Compiler


def own_link(line: DriverLine, options: LinkOptions, cache: Cache) -> list[str]:
    """Return the command that leaves the device link to the compiler, for SYCLINK_DISABLE."""
    if options.device_targets is None and not any(map(handover.is_ours, line.flags)):
        return response.fit(line.program, flatten(line.arguments))
    settings = read_settings(options, line.arguments)
    compiler = Compiler.find(cache, options.compiler, line.program[-1])
    return commands.own_link(compiler, line, settings.driver_flags, settings.device, options.rpath)


def compile_sources(
    line: DriverLine, options: LinkOptions, cache: Cache, folder: str
) -> list[Argument]:
    """Compile the sources on a link line, and return its arguments with objects in their place."""
    device = read_settings(options, line.arguments).device
    compiler = Compiler.find(cache, options.compiler, line.program[-1])
    print_notes(commands.compile_notes(compiler, device))
    arguments, triple = list(line.arguments), (*device.targets, SPIR64)[0].triple
    for index, language in line.sources().items():
        source = arguments[index][0]
        output = os.path.join(folder, str(index), f"{side_files.stem_of(source)}.o")
        os.mkdir(os.path.dirname(output))
        command = commands.compile_source(compiler, line, device, source, language, output)
        *launcher, driver = (given := DriverLine.of_command(command)).program
        prefix = unique_prefix.flag(unique_prefix.derive(line, source, line.output))
        flags = [prefix, *side_files.naming_flags(line, source, triple), *given.arguments]
        status = run_compile(
            launcher, DriverLine([driver], flatten(flags)), cache, backend_by_units
        )
        side_files.move_others(line, output)
        if status:
            raise ReportedError
        arguments[index] = (output,)
    # Given -MJ, the driver would empty the file that the compiles wrote.
    return [
        a
        for a in arguments
        if not is_language(a) and not flag_table.has(a, flag_table.DEPENDENCIES)
    ]
