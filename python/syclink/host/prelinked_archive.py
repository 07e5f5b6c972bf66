"""Writes a prelinked archive. docs/reference/formats.md describes the format."""

import os
from collections.abc import Iterable

from syclink import summary
from syclink.device.builder import Built, DeviceObjects
from syclink.device.device_link import DeviceLink
from syclink.errors import ToolError
from syclink.formats import elf
from syclink.formats.elf.writer import NewSection, edit_object, write_object
from syclink.formats.files import View
from syclink.formats.objects import archive, bundles, markers
from syclink.formats.stored import prelinked
from syclink.host.generated import guard_section
from syclink.host.image_object import anchor_of, dropped_sections, joined_records, prelinked_images
from syclink.inputs.catalog import HostObject
from syclink.plan.model import Code, Slice
from syclink.plan.request import Module
from syclink.scratch import Scratch, write_file
from syclink.targets.target import SPIR64_GEN

_LTO_SECTION_RENAMING = (f"{markers.FAT_LTO}\0".encode(), b".was.lto_\0")
_DEFINED = summary.GLOBAL | {summary.BORROWED}


def write_prelinked_archive(link: DeviceLink, device: DeviceObjects) -> None:
    """Write a copy of the link's first input, an archive, with images in place of its kernels."""
    path, output = link.inputs.files[0].path, link.command.output
    members = _Members(link, path).members(View.of_file(path), device.objects)
    files = [write_file(link.folder, os.path.basename(name), content) for name, content in members]
    with Scratch(os.path.dirname(output) or ".") as staging:
        written = os.path.join(staging, "prelinked.a")
        link.compiler.write_archive(written, files, f"{output} could not be written")
        stored = [each.read() for _, each in archive.members(View.of_file(written, output))]
        if stored != [content for _, content in members]:
            raise ToolError(f"{output} was not written in full; is the disk full?")
        link.inputs.catalog.require_unchanged()
        os.replace(written, output)


class _Members:
    """Makes the members of the new archive.

    An object with images defines no symbol that a linker would look for. So it gets an anchor
    symbol, which the members that launch its kernels refer to.
    """

    def __init__(self, link: DeviceLink, path: str) -> None:
        self._catalog = link.inputs.catalog
        self._summaries = link.summaries
        self._extractor = link.builder.extractor
        own = [each for each in self._catalog.objects if os.path.samefile(each.origin.path, path)]
        self._own = {(os.path.realpath(o.content.path), o.content.offset): o for o in own}
        self._member_anchors = {
            each.source: anchor_of(each.name, os.fsdecode(each.content.read()), str(index))
            for index, each in enumerate(own)
        }

    def members(self, library: View, built: list[Built]) -> list[tuple[str, bytes]]:
        """Return the name and content of each member: the library's own, then the units."""
        owners = {m: anchor for s, anchor in self._member_anchors.items() for m in s.modules}
        holders: dict[str, list[Built]] = {}
        for result in built:
            for kernel, _ in (pair for unit in result.batch for pair in unit.kernels):
                holders.setdefault(kernel, []).append(result)

        members = []
        for name, view in archive.members(library):
            each = self._own.get((os.path.realpath(view.path), view.start))
            content = self._rewrite(each, holders) if each else view.read()
            if content:  # CMake's rules add an empty member, only to trigger rebuilds
                members.append((name, content))
        for result in built:
            anchor, label = anchor_of(result.key), result.batch[0].name
            needs = sorted({owners[m] for unit in result.batch for m in unit.state_owners})
            if used := sorted({guard for unit in result.batch for guard in unit.guards}):
                needs.append(anchor_of(anchor, "guards"))
                guards = elf.Elf(View.of_bytes(write_object([guard_section(used)]), label))
                members.append((f"guards-{anchor[-12:]}.o", edit_object(guards, {}, needs[-1:])))
            wrapper = elf.Elf(View.of_bytes(prelinked_images(result), label))
            images = edit_object(wrapper, {}, [anchor], needs, dropped_sections(result))
            members.append((f"device-{anchor[-12:]}.o", images))
        return members

    def _rewrite(self, each: HostObject, holders: dict[str, list[Built]]) -> bytes:
        """Remove the kernels from a member's bundles. Device functions stay, for SYCL consumers."""
        if each.source.prelinked:
            return each.content.read()
        # With -flto a linker would take the host's bitcode, which lacks our anchors, so it goes.
        content = each.content.read().replace(*_LTO_SECTION_RENAMING)
        file = elf.Elf(View.of_bytes(content, each.label))
        contents = {section.index: b"" for section in file.named(".was.lto_")}
        start = each.content.offset
        offsets = {m: self._catalog.code[m].offset - start for m in each.source.modules}
        for section in file.named(markers.SYCL_BUNDLE, markers.OFFLOADING):
            inside = [m for m, at in offsets.items() if 0 <= at - section.offset < section.size]
            if section.name == markers.OFFLOADING:
                modules = {offsets[module]: self._without_kernels([module]) for module in inside}
                contents[section.index] = bundles.with_other_modules(file.content(section), modules)
            elif inside:
                contents[section.index] = self._without_kernels(inside)
        kernels = (k for m in each.source.modules for k in self._summaries.summary(m).kernels)
        needed = {result.key: result for kernel in kernels for result in holders.get(kernel, ())}
        anchor = self._member_anchors[each.source]
        anchors = {source.label: name for source, name in self._member_anchors.items()}
        records = joined_records(needed.values(), anchors)
        record = prelinked.encode(prelinked.Member(anchor, records))
        added = [NewSection(prelinked.SECTION, elf.SHF_EXCLUDE, record)]
        units = [*_to_register_first(needed.values(), holders), *sorted(needed)]
        return edit_object(file, contents, [anchor], [*dict.fromkeys(map(anchor_of, units))], added)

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


def _to_register_first(needed: Iterable[Built], holders: dict[str, list[Built]]) -> list[str]:
    """List the keys of the spir64_gen units that would hide these units' images if they came later.

    A linker lays out members in the order in which it takes them, and so they are registered.
    """
    units = (unit for each in needed for unit in each.batch if unit.code.target.is_intel_gpu)
    others = (each for unit in units for name, _ in unit.kernels for each in holders[name])
    return sorted({each.key for each in others if each.batch[0].code.target == SPIR64_GEN})
