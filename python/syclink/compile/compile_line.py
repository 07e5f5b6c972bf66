"""Removes from a compile command the flags that a SYCL compile cannot use."""

import os

from syclink.driver.line import Argument, DriverLine, flatten, is_option
from syclink.linkline import handover

_USE_PCH = ("-Xclang", "-include-pch")
# Instrumented code calls its own compiler's runtime library, and writes that compiler's format.
_PROFILING = ("--coverage", "-coverage", "-ftest-coverage", "-fprofile-", "-fbranch-probabilities")


def _with(line: DriverLine, arguments: list[Argument]) -> DriverLine:
    return DriverLine(line.program, flatten(arguments))


def without_precompiled_header(line: DriverLine) -> DriverLine:
    """Drop clang's precompiled header, which is host-only. CMake includes its source as well."""
    arguments = list(line.arguments)
    while _USE_PCH in arguments:
        index = arguments.index(_USE_PCH)
        del arguments[index : index + 2]
    return _with(line, arguments)


def without_profiling(line: DriverLine) -> DriverLine:
    """Drop the flags for coverage and profiles, for a program that another compiler links."""
    return _with(line, [a for a in line.arguments if not a[0].startswith(_PROFILING)])


def host_only(line: DriverLine) -> DriverLine:
    """Return the same compile without SYCL."""
    kept = [a for a in line.arguments if not line.is_for_device_link(a)]
    return _with(line, [a for a in kept if not handover.is_hook_flag(a[0])])


def of_empty_header(line: DriverLine) -> DriverLine:
    """Turn CMake's command that precompiles a header into one that precompiles nothing."""
    kept: list[Argument] = []
    for argument in line.arguments:
        if kept[-1:] == [("-Xclang", "-include")]:
            kept.pop()
        elif argument[0] != "-include":
            kept.append(argument if is_option(argument) else (os.devnull,))
    return _with(line, kept)
