"""Checks the linker's output against the plan, before it is renamed to its final name."""

import os
from collections.abc import Iterable

from syclink.device.builder import DeviceObjects
from syclink.errors import ToolError, some_of
from syclink.formats import elf
from syclink.formats.files import View
from syclink.formats.images.table import read_entries
from syclink.formats.objects import compiled_symbols, markers
from syclink.formats.stored import interface
from syclink.formats.symbol_names import demangle
from syclink.inputs.reading import Inputs
from syclink.inputs.selection import Selection
from syclink.plan import explain
from syclink.plan.findings import Finding, finding

_LOSE_KERNELS = ("no-matching-target", "unsupported-target", "device-code-removed", "lto-object")


def verify_output(
    path: str, inputs: Inputs, selection: Selection, device: DeviceObjects
) -> list[Finding]:
    """Check that each kernel of the host code is in an image, and that the guards are exported."""
    linked, output = elf.Elf(View.of_file(path)), inputs.line.output
    findings = [] if inputs.left_to_driver else _lost_kernels(linked, output, selection, device)
    guards = selection.plan.guards_exported
    names = set(linked.read(".dynstr").split(b"\0")) if guards else set()
    if hidden := next((guard for guard in guards if os.fsencode(guard) not in names), None):
        findings.append(explain.hidden_guard(interface.guarded_function(hidden), output))
    return findings


def _lost_kernels(
    linked: elf.Elf, output: str, selection: Selection, device: DeviceObjects
) -> list[Finding]:
    """Report the kernels that the host code lists or that we built, but no image contains."""
    listing = linked.read(markers.COMPILED_SYMBOLS)
    planned = {name for unit in selection.plan.units for name, _ in unit.kernels}
    # An older linker's --gc-sections drops the table of images, which the runtime does not need.
    is_unlisted = not linked.named(markers.IMAGE_TABLE) and linked.named(markers.SYCL_BUNDLE)
    present = planned if is_unlisted else read_entries(linked)
    lost = (compiled_symbols.kernels(listing) | planned) - present
    lost -= {name for each in device.objects for names in each.dropped for name in names}
    if not lost:
        return []
    refuse_unplanned(listing, (k for each in selection.linked for k in each.compiled_kernels()))
    reported = {f for each in selection.findings if each.name in _LOSE_KERNELS for f in each.files}
    for each in selection.linked:  # kernels dropped by prelinking were reported then
        if each.label in reported or each.source.prelinked:
            lost -= each.compiled_kernels()
    lost_finding = finding(
        "kernel-without-image",
        f"{output} can launch kernels that it has no device image for",
        [output],
        kernels=some_of(map(demangle, sorted(lost))),
        why="they are compiled only for targets that are not linked, or the linker lost them",
        fix="define the kernels for every target, or link for all that they were compiled for",
    )
    return [lost_finding] if lost else []


def refuse_unplanned(listing: bytes, planned: Iterable[str] = ()) -> None:
    """Raise if the output's `.tgtsym` section lists a kernel that was not planned."""
    if kernels := compiled_symbols.kernels(listing).difference(planned):
        raise ToolError(
            f"the linker took kernels from a file that Syclink did not find on the link line: "
            f"{some_of(map(demangle, sorted(kernels)))}; name their object or archive by its path"
        )
