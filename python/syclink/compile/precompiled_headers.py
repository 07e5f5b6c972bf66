"""Takes over a build's commands that make and use a precompiled header, which SYCL does not allow.

SYCL sources are given the header with `-include`, and `precompiled_passes.py` precompiles it for
each of their passes. CMake names the header in their commands, and its other sources use a real
precompiled file. Other builds name only that file, so we make it include the header.
"""

import os

from syclink import log, process
from syclink.driver.line import Argument, DriverLine, flatten, is_option
from syclink.errors import print_notes
from syclink.formats.files import View, read_text, refuse_overwriting, write_text
from syclink.linkline import depfile, handover, options, response

USE = "-include-pch"
_CMAKES_USE, _CMAKES_TEXT = ("-Xclang", USE), ("-Xclang", "-include")
_CMAKES_NAME = "cmake_pch.hxx"
_NOTICE = "// Precompiled by Syclink.\n"


def is_precompiled(forced_header: str) -> bool:
    """Say whether the build has asked for a header that `-include` names to be precompiled."""
    return os.path.basename(forced_header) == _CMAKES_NAME or _is_ours(forced_header)


def explain_text(header: str, reader: str, reason: str) -> None:
    """Say, in the log and under --explain, why a header is not precompiled after all."""
    log.write("compile", note := f"{reader} includes the text of {header}, because {reason}")
    print_notes([note] * options.merge(()).explain)


def precompile(launcher: list[str], line: DriverLine) -> int:
    """Run a command that precompiles a header with -fsycl. Return its status.

    The SYCL sources report any mistake in the header.
    """
    if not any(os.path.basename(each).startswith(_CMAKES_NAME) for each in line.files):
        headers = line.forced_headers + line.files
        output = line.output if line.has_flag("-o") else f"{line.files[0]}.pch"
        refuse_overwriting(output, headers)
        write_text(output, f"{_NOTICE}#pragma once\n" + "".join(map(_inclusion, headers)))
        if line.dependency_file:
            found = [os.path.abspath(each) for each in headers if os.path.isfile(each)]
            write_text(line.dependency_file, depfile.rules(output, found))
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
    """Make a compile include the file that `precompile` wrote, and for SYCL drop CMake's."""
    arguments = list(line.arguments)
    for named in (each for each in arguments if each[0] in (USE, "-include")):
        # Given -include, the driver takes a precompiled file that lies beside the header.
        suffixes = ("",) if named[0] == USE else (".pch", ".gch")
        if ours := next(filter(_is_ours, (named[-1] + each for each in suffixes)), None):
            text = read_text(ours)
            held = [a for a in arguments if a[0] == "-include" and _inclusion(a[-1]) in text]
            arguments = [("-include", ours), *(a for a in arguments if a not in (named, *held))]
            break
    while line.sycl and _CMAKES_USE in arguments:
        index = arguments.index(_CMAKES_USE)
        del arguments[index : index + 2]
    return DriverLine(line.program, flatten(arguments))


def _inclusion(header: str) -> str:
    """Return the line that does as `-include` does, from a file in any folder."""
    return f'#include "{os.path.abspath(header) if os.path.isfile(header) else header}"\n'


def _is_ours(path: str) -> bool:
    return os.path.isfile(path) and View.of_file(path).startswith(_NOTICE.encode())
