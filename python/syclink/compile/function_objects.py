"""Learns from a device pass which function object each kernel runs.

The optimizer inlines the object's `operator()` into the kernel, so the bitcode no longer names it.
Intel's report of inlining does, and it also says whether that function has internal linkage.
"""

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from syclink import patterns
from syclink.cache.keys import key_of
from syclink.compile.integration_header import Place
from syclink.compile.steps import value_of
from syclink.formats.files import View
from syclink.formats.stored.function_objects import FunctionObject
from syclink.formats.symbol_names import is_file_local
from syclink.toolchain.probe.dry_run import Command

# The value asks for the report, with each function's linkage.
_REPORT, _REPORT_FILE = "-inline-report=0x21", "-intel-opt-report-file="
_OTHER_REPORTS = ("-inline-report", "-intel-opt-report", "-intel-loop-optreport")
_KERNEL = patterns.deferred(rb"\nCOMPILE FUNC: A (_ZTS\S+)\n")
_OWN_CALL = patterns.deferred(rb"\n   -> [^\n]*?\b([A-Z]) (_Z\S+?cl(?:B\d+\w+?)?[EI]\S*)")
_INTERNAL = b"L"
_LAMBDA_OR_CLASS = patterns.deferred(rb"\[|\w+\s*(?:final\s*)?[:{]")


class Source(NamedTuple):
    """The source of a compile."""

    name: str
    """The file's name, without its folder."""
    text: bytes
    macros: str


def report_flags(device_pass: Command, path: str) -> list[str]:
    """Return the flags that make a pass write its report, or none if it cannot write ours."""
    has_own_report = any(word.startswith(_OTHER_REPORTS) for word in device_pass)
    can_report = "-fintel-compatibility" in device_pass and not has_own_report
    return ["-mllvm", _REPORT, "-mllvm", _REPORT_FILE + path] if can_report else []


def shows_linkage(device_pass: Command) -> bool:
    """Say whether a pass's report has the source's linkages. AMD's makes functions internal."""
    return not value_of(device_pass, "-triple").startswith("amd")


def read_report(
    report: View, has_linkages: bool, places: Mapping[str, Place], source: Source
) -> dict[str, FunctionObject]:
    """Describe the function object of each kernel whose call of `operator()` is reported."""
    found = {}
    digest, lines = key_of(source.text.hex()), source.text.splitlines()
    for match in _KERNEL.finditer(report.buffer):
        name, end = os.fsdecode(match[1]), report.find(b"\n\n", match.end() - 1)
        calls = _OWN_CALL.findall(report.buffer, match.end() - 1, end if end > 0 else report.size)
        if calls and (place := places.get(name)):
            is_inline = not any(
                linkage == _INTERNAL
                if has_linkages
                else is_file_local(f"_ZTS{symbol[2:].decode()}")
                for linkage, symbol in calls
            )
            # Two sources may have one name, and may repeat one inline definition.
            is_own = place.file == source.name
            defined_by = _definition(lines, place).hex() if is_own else place.file
            own = digest if is_own else ""
            found[name] = FunctionObject(
                key_of(defined_by, *sorted({os.fsdecode(symbol) for _, symbol in calls}))[:16],
                ":".join(place),
                is_inline,
                own[:16] if is_inline else key_of(digest, source.macros)[:16],
            )
    return found


def _definition(lines: list[bytes], place: Place) -> bytes:
    """Return the text of the lambda or class at a place, less its spaces. A macro's has none."""
    text = b"\n".join(lines[int(place.line) - 1 :])[int(place.column) - 1 :]
    depth = 0
    for brace in re.finditer(rb"[{}]", text) if _LAMBDA_OR_CLASS.match(text) else ():
        depth += 1 if brace[0] == b"{" else -1
        if depth == 0:
            return b"".join(text[: brace.end()].split())
    return b""
