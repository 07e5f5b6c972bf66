"""Lets a build that precompiles a header compile SYCL, for which the compiler cannot.

SYCL sources get the header as text. CMake names the header in their commands, and its other sources
use a real precompiled file. Other builds name only that file, so we make it include the header.
"""

import os

from syclink import process
from syclink.driver.line import Argument, DriverLine, flatten, is_option
from syclink.formats.files import View, write_text
from syclink.linkline import depfile, handover, response

USE = "-include-pch"
_CMAKES_USE, _CMAKES_TEXT = ("-Xclang", USE), ("-Xclang", "-include")
_NOTICE = "// Precompiled by Syclink.\n"


def precompile(launcher: list[str], line: DriverLine) -> int:
    """Run a command that precompiles a header with -fsycl. Return its status.

    The SYCL sources include the header's text, so they report any mistake in it.
    """
    if not any("-include" in argument for argument in line.arguments):
        headers = [os.path.abspath(each) for each in line.files]
        output = line.output if line.has_flag("-o") else f"{headers[0]}.pch"
        write_text(output, _NOTICE + "".join(f'#include "{each}"\n' for each in headers))
        if line.dependency_file:
            write_text(line.dependency_file, depfile.rules(output, headers))
        return 0
    kept = (a for a in line.arguments if not line.is_for_device_link(a))
    host_only = [a for a in kept if not handover.is_hook_flag(a[0])]
    program = [*launcher, *line.program]
    if not process.capture(response.fit(program, flatten(host_only))).status:
        return 0
    return process.call(response.fit(program, flatten(_of_empty_header(host_only))))  # needs SYCL


def _of_empty_header(arguments: list[Argument]) -> list[Argument]:
    """Turn CMake's command that precompiles a header into one that precompiles nothing."""
    kept: list[Argument] = []
    for argument in arguments:
        if kept[-1:] == [_CMAKES_TEXT]:
            kept.pop()
        elif argument[0] != "-include":
            kept.append(argument if is_option(argument) else (os.devnull,))
    return kept


def as_text(line: DriverLine) -> DriverLine:
    """Make a compile include the files that `precompile` wrote, and for SYCL drop CMake's."""
    arguments = [
        ("-include", a[1]) if a[0] == USE and _is_ours(a[-1]) else a for a in line.arguments
    ]
    while line.sycl and _CMAKES_USE in arguments:
        index = arguments.index(_CMAKES_USE)
        del arguments[index : index + 2]
    return DriverLine(line.program, flatten(arguments))


def _is_ours(path: str) -> bool:
    return os.path.isfile(path) and View.of_file(path).startswith(_NOTICE.encode())
