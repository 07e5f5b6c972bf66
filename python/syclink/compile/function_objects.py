"""Learns from a device pass which function object each kernel runs.

The optimizer inlines the object's `operator()` into the kernel, so the bitcode no longer names it.
Intel's report of inlining does, and it also says whether that function has internal linkage.
"""

import os
import re
from collections.abc import Mapping

from syclink.cache.keys import key_of
from syclink.compile.integration_header import Place
from syclink.formats.files import View
from syclink.formats.stored.function_objects import FunctionObject
from syclink.formats.symbol_names import is_file_local
from syclink.toolchain.probe.dry_run import Command

# The value asks for the report, with each function's linkage.
_REPORT, _REPORT_FILE = "-inline-report=0x21", "-intel-opt-report-file="
_OTHER_REPORTS = ("-inline-report", "-intel-opt-report", "-intel-loop-optreport")
_KERNEL = re.compile(rb"\nCOMPILE FUNC: A (_ZTS\S+)\n")
_OWN_CALL = re.compile(rb"\n   -> [^\n]*?\b([A-Z]) (_Z\S+?cl(?:B\d+\w+?)?[EI]\S*)")
_INTERNAL = b"L"


def report_flags(device_pass: Command, path: str) -> list[str]:
    """Return the flags that make a pass write its report, or none if it cannot write ours."""
    has_own_report = any(word.startswith(_OTHER_REPORTS) for word in device_pass)
    can_report = "-fintel-compatibility" in device_pass and not has_own_report
    return ["-mllvm", _REPORT, "-mllvm", _REPORT_FILE + path] if can_report else []


def shows_linkage(device_pass: Command) -> bool:
    """Say whether a pass's report has the source's linkages. AMD's makes functions internal."""
    return not device_pass[device_pass.index("-triple") + 1].startswith("amd")


def read_report(
    report: View,
    has_linkages: bool,
    places: Mapping[str, Place],
    source_name: str,
    source_digest: str,
    macros: str,
) -> dict[str, FunctionObject]:
    """Describe the function object of each kernel whose call of `operator()` is reported."""
    found = {}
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
            # Two sources may have one name, and even the same type on the same line.
            source = source_digest if place.file == source_name else ""
            found[name] = FunctionObject(
                key_of(place.file, *sorted({os.fsdecode(symbol) for _, symbol in calls}))[:16],
                ":".join(place),
                is_inline,
                source[:16] if is_inline else key_of(source_digest, macros)[:16],
            )
    return found
