"""Links in which the driver has been at the objects before the hook sees them.

For OpenMP offload, or because -fsycl reached it, the driver gives `ld` temporary host-only copies.
The device code is then found in the originals, which the driver's own command line names.
"""

import os

from syclink.formats import elf, markers
from syclink.formats.files import View
from syclink.linkline import driver, ld
from syclink.plan.findings import Finding, finding, some_of
from syclink.run.host_line import HostLine


def restore(
    line: ld.LdLine, caller: driver.DriverLine, host: HostLine
) -> tuple[list[ld.Input], list[Finding]]:
    """The link's inputs with the originals in place of the copies."""
    inputs = line.inputs()
    if not caller.sycl and not caller.has("-fopenmp-targets"):
        return inputs, []
    sources = [caller.arguments[index][0] for index in caller.sources()]
    if caller.sycl and sources:
        left_alone = finding(
            "compiler-device-link",
            f"{some_of(sources)} was compiled and linked in one command, so the compiler's own "
            "device link ran, unchecked",
            sources,
            fix="compile with -c first, or put `syclink link --` before the command",
        )
        return [each for each in inputs if each.kind == ld.SHARED], [left_alone]

    on_the_line = {each.path for each in inputs}
    originals = ld.LdLine([path for path in caller.files if path not in on_the_line]).inputs()
    originals = [each for each in originals if each.kind == ld.OBJECT]
    stems = tuple(os.path.splitext(os.path.basename(each.path))[0] + "-" for each in originals)
    kept = []
    for each in inputs:
        is_temporary = each.kind == ld.OBJECT and each.path not in caller.files
        if is_temporary and caller.sycl and _holds_sycl_images(each.path):
            host.replace(each.option)  # the compiler's device link, which ours replaces
        elif not (is_temporary and os.path.basename(each.path).startswith(stems)):
            kept.append(each)
    return originals + kept, []


def _holds_sycl_images(path: str) -> bool:
    view = View.of_file(path)
    sections = elf.Elf(view).named(markers.SYCL_BUNDLE) if elf.is_native(view) else []
    return any(section.flags & elf.SHF_ALLOC for section in sections)
