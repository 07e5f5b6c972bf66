"""Makes the members of a prelinked archive. docs/formats.md describes the format."""

import os

from syclink import summary
from syclink.cache.keys import key_of
from syclink.device.builder import Built
from syclink.device.extraction import Extractor
from syclink.errors import InputError
from syclink.formats import elf
from syclink.formats.elf.writer import edit_object
from syclink.formats.files import View
from syclink.formats.objects import archive, markers
from syclink.host.generated import guard_object
from syclink.inputs.catalog import PRELINK_ANCHOR, PRELINK_VERSION, Catalog, HostObject
from syclink.inputs.summaries import Summaries
from syclink.plan.model import Code, Module, Slice

# Plain icpx would mistake a section of images for an offload bundle, so it is renamed. The two
# section names have the same length, so one can overwrite the other.
_IMAGE_SECTION_RENAMING = (markers.SYCL_BUNDLE.encode(), markers.PRELINKED_IMAGES.encode())
_DEFINED = summary.GLOBAL | {summary.BORROWED}


def _anchor(*identity: str) -> str:
    return f"{PRELINK_ANCHOR}{PRELINK_VERSION}_{key_of(*identity)[:24]}"


class PrelinkedArchive:
    """Makes the members of the new archive.

    An object with images defines no symbol that a linker would look for. So it gets an anchor
    symbol, which the members that launch its kernels refer to.
    """

    def __init__(
        self,
        catalog: Catalog,
        summaries: Summaries,
        extractor: Extractor,
        own: list[HostObject],
    ) -> None:
        self._catalog = catalog
        self._summaries = summaries
        self._extractor = extractor
        self._own = {(os.path.realpath(o.content.path), o.content.offset): o for o in own}
        self._member_anchors = {
            each.source: _anchor(each.name, os.fsdecode(each.content.read()), str(index))
            for index, each in enumerate(own)
        }

    def members(self, library: View, built: list[Built]) -> list[tuple[str, bytes]]:
        """Return the name and content of each member: the library's own, then the units."""
        owners = {m: anchor for s, anchor in self._member_anchors.items() for m in s.modules}
        anchors_of: dict[str, list[str]] = {}
        for result in built:
            for kernel, _ in (pair for unit in result.batch for pair in unit.kernels):
                anchors_of.setdefault(kernel, []).append(_anchor(result.key))

        members = []
        for name, view in archive.members(library):
            each = self._own.get((os.path.realpath(view.path), view.start))
            content = self._rewrite(each, anchors_of) if each else view.read()
            if content:  # CMake's rules add an empty member, only to trigger rebuilds
                members.append((name, content))
        for result in built:
            anchor, label = _anchor(result.key), result.batch[0].name
            needs = sorted(
                {owners[module] for unit in result.batch for module in unit.state_owners}
            )
            if used := sorted({guard for unit in result.batch for guard in unit.guards}):
                needs.append(_anchor(anchor, "guards"))
                guards = View.of_bytes(guard_object(used), label)
                members.append(
                    (f"guards-{anchor[-12:]}.o", edit_object(elf.Elf(guards), {}, needs[-1:]))
                )
            wrapper = View.of_file(result.path).read().replace(*_IMAGE_SECTION_RENAMING)
            images = edit_object(elf.Elf(View.of_bytes(wrapper, label)), {}, [anchor], needs)
            members.append((f"device-{anchor[-12:]}.o", images))
        return members

    def _rewrite(self, each: HostObject, anchors_of: dict[str, list[str]]) -> bytes:
        """Remove the kernels from a member's bundles. Device functions stay, for SYCL consumers."""
        if each.source.prelinked:
            return each.content.read()
        file = elf.Elf(each.content.view())
        contents = {}
        for section in file.named(markers.SYCL_BUNDLE, markers.OFFLOADING):
            start = each.content.offset + section.offset
            inside = [
                module
                for module in each.source.modules
                if start <= self._catalog.code[module].offset < start + section.size
            ]
            if section.name == markers.OFFLOADING and inside:
                raise InputError(each.label, "prelink cannot rewrite --offload-new-driver objects")
            if inside:
                contents[section.index] = self._without_kernels(inside)
        kernels = (k for m in each.source.modules for k in self._summaries.summary(m).kernels)
        needs = sorted({anchor for kernel in kernels for anchor in anchors_of.get(kernel, ())})
        return edit_object(file, contents, [self._member_anchors[each.source]], needs)

    def _without_kernels(self, modules: list[Module]) -> bytes:
        slices = []
        for module in modules:
            known = self._summaries.summary(module)
            keep = {
                name: summary.RETAINED.get(symbol.linkage, "")
                * (symbol.marked or bool(symbol.state))
                for name, symbol in known.symbols.items()
                if symbol.linkage in _DEFINED and symbol.kind != summary.KERNEL
            }
            slices += [] if known.finished else [Slice(module, keep)]
        code = Code(modules[0].target, tuple(slices), digest="prelinked")
        return self._extractor.for_storage(code, modules[0].label) if slices else b""
