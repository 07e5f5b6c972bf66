"""Finds the original objects when the driver has replaced them before calling the link hook.

With OpenMP offload, or if it sees -fsycl, the driver gives `ld` temporary host-only copies. The
device code is then in the originals, which the driver's own command line names.
"""

import os
import time
from typing import NamedTuple

from syclink.driver.line import DriverLine
from syclink.errors import CHANGED, InputError, some_of
from syclink.formats import elf
from syclink.formats.files import View
from syclink.formats.objects import markers
from syclink.linkline import ld, response
from syclink.plan.findings import Finding, finding


class Originals(NamedTuple):
    """A link's files as the user named them."""

    files: list[ld.Input]
    """The link's inputs, with each temporary copy replaced by its original."""
    discarded: list[ld.Input]
    """The objects from the driver's own device link, which ours replaces."""
    left_to_driver: Finding | None = None
    """Set if the originals are gone, so that the driver's device link must be kept."""


def find_originals(files: list[ld.Input], caller: DriverLine) -> Originals:
    """Trace the linker's input files back to those that the driver was given."""
    given = set(response.expand(caller.linker_words()))
    objects = (each for each in files if each.kind == ld.OBJECT and each.path == each.option.value)
    temporary = [each for each in objects if each.path not in given]
    # Detect the driver's device link by its output: a config file or `dpcpp` can imply -fsycl.
    own_link = [each for each in temporary if _holds_sycl_images(each.path)]
    if not own_link and not caller.sycl and not caller.offloads_openmp:
        return Originals(files, [])
    sources = [caller.arguments[index][0] for index in caller.sources()]
    if own_link and sources:
        left_alone = finding(
            "compiler-device-link",
            f"{some_of(sources)} was compiled and linked in one command, so the compiler's own "
            "device link ran without Syclink's checks",
            sources,
            fix="compile with -c first, or put `syclink link --` before the command",
        )
        return Originals([each for each in files if each.kind == ld.SHARED], [], left_alone)

    on_the_line = {each.path for each in files}
    originals = ld.LdLine([path for path in caller.files if path not in on_the_line]).inputs()
    originals = [each for each in originals if each.kind == ld.OBJECT]
    in_place = _by_copy(originals, [each for each in temporary if each not in own_link])
    for copy, original in in_place.items():
        if os.stat(copy.path).st_mtime_ns < os.stat(original.path).st_mtime_ns <= time.time_ns():
            raise InputError(original.path, CHANGED)
    unmatched = [each for each in originals if each not in in_place.values()]
    traced = [in_place.get(each, each) for each in files if each not in own_link]
    return Originals(unmatched + traced, own_link)


def _by_copy(originals: list[ld.Input], temporary: list[ld.Input]) -> dict[ld.Input, ld.Input]:
    """Map each temporary copy to its original. The two lists are in the same order.

    A copy has the same list of device symbols as its original. If there is no list, match by name.
    """
    listings = {each: markers.compiled_symbols(each.path) for each in (*originals, *temporary)}
    pairs = {}
    for original in originals:
        stem = "" if listings[original] else os.path.basename(original.path).partition(".")[0]
        for copy in temporary:
            is_alike = listings[copy] == listings[original]
            if copy not in pairs and is_alike and os.path.basename(copy.path).startswith(stem):
                pairs[copy] = original
                break
    return pairs


def _holds_sycl_images(path: str) -> bool:
    view = View.of_file(path)
    sections = elf.Elf(view).named(markers.SYCL_BUNDLE) if elf.is_native(view) else []
    return any(section.flags & elf.SHF_ALLOC for section in sections)
