"""Checks the linker's output against the plan, before the link counts as finished."""

import os
from collections.abc import Iterable

from syclink.device.builder import DeviceObjects
from syclink.errors import ToolError, some_of
from syclink.formats import elf
from syclink.formats.elf.symbols import symbol_names
from syclink.formats.files import View
from syclink.formats.images.table import VIRTUAL_FUNCTIONS, read_entries, read_images
from syclink.formats.objects import compiled_symbols, markers
from syclink.formats.short_names import short_names
from syclink.formats.stored import interface
from syclink.inputs.catalog import HostObject
from syclink.inputs.reading import Inputs
from syclink.inputs.selection import Selection
from syclink.inputs.trial_link import Trial
from syclink.linkline import ld
from syclink.plan.checks.images import kernels_linked_twice, rival_images
from syclink.plan.findings import Finding, finding
from syclink.plan.showing import explain
from syclink.targets.target import SPIR64_GEN

_LOSE_KERNELS = ("no-matching-target", "unsupported-target", "device-code-removed", "lto-object")


def open_output(linker: str, line: ld.LdLine, folder: str) -> elf.Elf | None:
    """Open what the linker wrote. Return None if that went to a device such as /dev/null.

    An output without a section table cannot be read, so the same link with one stands in for it.
    """
    if os.path.exists(line.output) and not os.path.isfile(line.output):
        return None
    view = View.of_file(line.output)
    if (elf.is_native(view) or not line.values("oformat")) and (file := elf.Elf(view)).table:
        return file
    return elf.Elf(Trial(linker, line, folder).output())


def verify_output(
    linked: elf.Elf, inputs: Inputs, selection: Selection, device: DeviceObjects
) -> list[Finding]:
    """Check that each kernel of the host code is in an image, and that the guards are exported."""
    output = inputs.line.output
    findings = [] if inputs.left_to_driver else _lost_kernels(linked, output, selection, device)
    if any(map(_has_spir64_gen_images, selection.linked)):
        images = [image for image in read_images(linked) if image.target.is_intel_gpu]
        fix = "prelink its archives again, and run its -fsycl-link steps through Syclink"
        findings += rival_images(output, images, fix)
    if linked.view.find(VIRTUAL_FUNCTIONS.encode()) >= 0:
        libraries = (each for each in inputs.catalog.libraries if each.runtime_abi)
        views = (View.of_file(inputs.catalog.file_of(each).path, each.label) for each in libraries)
        files = {output: read_images(linked)} | {v.label: read_images(elf.Elf(v)) for v in views}
        findings += (each for each in kernels_linked_twice(files) if output in each.files)
    if copied := selection.plan.interposable:
        dynamic = symbol_names(linked.view, dynamic=True)
        overridden = sorted(copied.keys() & dynamic.defined - dynamic.weak)
        findings += (explain.override_without_code(n, output, copied[n]) for n in overridden)
    guards = selection.plan.guards_exported
    names = set(linked.read(".dynstr").split(b"\0")) if guards else set()
    if hidden := next((guard for guard in guards if os.fsencode(guard) not in names), None):
        findings.append(explain.hidden_guard(interface.guarded_function(hidden), output))
    return findings


def _has_spir64_gen_images(each: HostObject) -> bool:
    """Say whether an object brings spir64_gen images, whose place this link does not choose."""
    if each.is_separate_link:
        return str(SPIR64_GEN).encode() in each.content.stored()
    return bool(each.source.prelinked and SPIR64_GEN in (each.source.prelinked.records or ()))


def _lost_kernels(
    linked: elf.Elf, output: str, selection: Selection, device: DeviceObjects
) -> list[Finding]:
    """Report the kernels that the host code lists or that we built, but no image contains."""
    listing = linked.read(markers.COMPILED_SYMBOLS)
    planned = {name for unit in selection.plan.units for name, _ in unit.kernels}
    # An older linker's --gc-sections drops the table of images, which the runtime does not need.
    is_unlisted = not linked.named(markers.IMAGE_TABLE) and linked.named(markers.SYCL_BUNDLE)
    present = planned if is_unlisted else read_entries(linked)
    prelinked = {name for each in selection.linked for name in _prelinked_kernels(each)}
    if lost_images := set() if is_unlisted else prelinked - present:
        why = "the linker did not take their prelinked images"
        return [_without_image(output, lost_images, why, "prelink the archive again")]
    lost = (compiled_symbols.kernels(listing) | planned) - present
    lost -= {name for each in device.objects for names in each.dropped for name in names}
    lost -= selection.plan.already_linked
    if not lost:
        return []
    refuse_unplanned(listing, (k for each in selection.linked for k in each.compiled_kernels()))
    reported = {f for each in selection.findings if each.name in _LOSE_KERNELS for f in each.files}
    for each in selection.linked:  # kernels dropped by prelinking were reported then
        if each.label in reported or each.source.prelinked:
            lost -= each.compiled_kernels()
    why = "they are compiled only for targets that are not linked, or the linker lost them"
    fix = "define the kernels for every target, or link for all that they were compiled for"
    return [_without_image(output, lost, why, fix)] if lost else []


def _prelinked_kernels(member: HostObject) -> Iterable[str]:
    """List the kernels that a member's prelinked images are known to have."""
    prelinked = member.source.prelinked
    if prelinked and prelinked.records is not None:
        return (name for record in prelinked.records.values() for name in record.kernels)
    # Format version 1 has no record. Its members kept their bitcode, which -flto takes instead.
    is_fat = prelinked and elf.Elf(member.content.view()).named(markers.FAT_LTO)
    return member.source.launches if is_fat else ()


def _without_image(output: str, kernels: Iterable[str], why: str, fix: str) -> Finding:
    message = f"{output} can launch kernels that it has no device image for"
    names = some_of(short_names(sorted(kernels)))
    return finding("kernel-without-image", message, [output], kernels=names, why=why, fix=fix)


def refuse_unplanned(listing: bytes, planned: Iterable[str] = ()) -> None:
    """Raise if the output's `.tgtsym` section lists a kernel that was not planned."""
    if kernels := compiled_symbols.kernels(listing).difference(planned):
        raise ToolError(
            f"the linker took kernels from a file that Syclink did not find on the link line: "
            f"{some_of(short_names(sorted(kernels)))}; name their object or archive by its path"
        )
