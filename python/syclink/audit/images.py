"""Finds faults within a finished file's device images, for `syclink check`."""

from collections.abc import Iterator

from syclink.audit.contents import Contents
from syclink.formats.files import View
from syclink.formats.host_symbols import read_symbols
from syclink.formats.symbols import demangle
from syclink.plan.findings import Finding, finding
from syclink.toolchain import supplied


def image_findings(contents: Contents) -> Iterator[Finding]:
    """Report the symbols that a file's images leave undefined, and that nothing supplies."""
    lacking = sorted(supplied.unsupplied(contents.images))
    label = contents.label
    optional = _weak_references(contents) if lacking else frozenset()
    for name, target in lacking:
        if name in optional:
            continue
        yield finding(
            "cpu-only-call"
            if supplied.runs_on_cpu_only(name, target)
            else "undefined-device-symbol",
            f"{demangle(name)} has no device code for {target} in {label}",
            [label],
            why="a kernel that calls it fails, or on the CPU device runs the host's function",
            fix=supplied.advice_for(name) or "link it with Syclink, which names the caller",
        )


def _weak_references(contents: Contents) -> frozenset[str]:
    """Return the host code's weak references. SPIR-V has no mark for them."""
    if not contents.is_linked:
        return frozenset()
    symbols = read_symbols(View.of_file(contents.file.path, contents.label), dynamic=True)
    return symbols.weak & symbols.undefined
