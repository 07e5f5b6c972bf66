"""Holds the linker's output against the plan, before it takes the output's name."""

import os
from collections.abc import Iterable

from syclink.errors import ToolError
from syclink.formats import compiled_symbols, elf, interface, markers
from syclink.formats.files import View
from syclink.formats.symbols import demangle
from syclink.inputs.reading import Inputs
from syclink.inputs.selection import Selection
from syclink.plan import explain
from syclink.plan.findings import Finding, some_of


def verify_output(path: str, inputs: Inputs, selection: Selection) -> list[Finding]:
    """Check that the linker took no kernels that we did not plan for, and exported the guards."""
    linked = elf.Elf(View.of_file(path))
    listing = linked.read(markers.COMPILED_SYMBOLS)
    expected = sum(each.compiled_symbols.size for each in selection.linked if each.compiled_symbols)
    if len(listing) != expected and not inputs.left_to_driver:
        planned = (kernel for each in selection.linked for kernel in each.compiled_kernels())
        refuse_unplanned(listing, planned)
    guards = selection.plan.guards_exported
    names = linked.read(".dynstr") if guards else b""
    hidden = next((guard for guard in guards if os.fsencode(f"{guard}\0") not in names), None)
    if hidden is None:
        return []
    return [explain.hidden_guard(interface.guarded_function(hidden), inputs.line.output)]


def refuse_unplanned(listing: bytes, planned: Iterable[str] = ()) -> None:
    """Raise if the output's `.tgtsym` lists a kernel beyond those planned."""
    if kernels := compiled_symbols.kernels(listing).difference(planned):
        raise ToolError(
            f"the linker took kernels from a file that Syclink did not find on the link line: "
            f"{some_of(map(demangle, sorted(kernels)))}; name their object or archive by its path"
        )
