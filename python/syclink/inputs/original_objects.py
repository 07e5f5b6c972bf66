"""Finds the original objects in a link where the driver has been at them before the hook.

For OpenMP offload, or because -fsycl reached it, the driver gives `ld` temporary host-only copies.
The device code is then found in the originals, which the driver's own command line names.
"""

import os
from typing import NamedTuple

from syclink.formats import elf, markers
from syclink.formats.files import View
from syclink.linkline import ld, response
from syclink.plan.findings import Finding, finding, some_of
from syclink.toolchain.driver_line import DriverLine


class Originals(NamedTuple):
    """A link's files as the user named them."""

    files: list[ld.Input]
    """The link's inputs, with each original in the place of its copy."""
    discarded: list[ld.Input]
    """The results of the driver's own device link, which ours replaces."""
    left_to_driver: Finding | None = None
    """Set if the originals are gone, so that the driver's device link must stand."""


def find_originals(files: list[ld.Input], caller: DriverLine) -> Originals:
    """Trace the linker's input files back to those that the driver was given."""
    given = set(response.expand(caller.linker_words()))
    objects = (each for each in files if each.kind == ld.OBJECT and each.path == each.option.value)
    temporary = [each for each in objects if each.path not in given]
    # Known by its result, since -fsycl may also come from a configuration file or from `dpcpp`.
    own_link = [each for each in temporary if _holds_sycl_images(each.path)]
    if not own_link and not caller.sycl and not caller.offloads_openmp:
        return Originals(files, [])
    sources = [caller.arguments[index][0] for index in caller.sources()]
    if own_link and sources:
        left_alone = finding(
            "compiler-device-link",
            f"{some_of(sources)} was compiled and linked in one command, so the compiler's own "
            "device link ran, unchecked",
            sources,
            fix="compile with -c first, or put `syclink link --` before the command",
        )
        return Originals([each for each in files if each.kind == ld.SHARED], [], left_alone)

    on_the_line = {each.path for each in files}
    originals = ld.LdLine([path for path in caller.files if path not in on_the_line]).inputs()
    originals = [each for each in originals if each.kind == ld.OBJECT]
    stems = tuple(os.path.splitext(os.path.basename(each.path))[0] + "-" for each in originals)
    copies = [each for each in temporary if os.path.basename(each.path).startswith(stems)]
    replaced = {*own_link, *copies}
    return Originals(originals + [each for each in files if each not in replaced], own_link)


def _holds_sycl_images(path: str) -> bool:
    view = View.of_file(path)
    sections = elf.Elf(view).named(markers.SYCL_BUNDLE) if elf.is_native(view) else []
    return any(section.flags & elf.SHF_ALLOC for section in sections)
