"""A static library with its device link already done. docs/formats.md describes the result."""

import os

from syclink import cache
from syclink.errors import InputError, SyclinkError
from syclink.formats import archive, elf, markers, summary
from syclink.formats.elf_writer import edit_object
from syclink.formats.files import View
from syclink.linkline import ld
from syclink.plan.model import Code, Module, Plan, Slice
from syclink.run import host_line
from syclink.run.catalog import PRELINK_ANCHOR, PRELINK_VERSION, Catalog, HostObject
from syclink.run.progress import Progress
from syclink.run.session import Session, unusable_objects
from syclink.run.settings import Settings
from syclink.scratch import Scratch, write_file
from syclink.toolchain.compiler import Compiler

# Under its own name, plain icpx would take a section of images for a bundle. Both are as long.
_IMAGE_SECTION_RENAMING = (markers.SYCL_BUNDLE.encode(), b".syclink.prelinked.images.of.")


def prelink(
    path: str, output: str, others: list[str], compiler: Compiler, settings: Settings
) -> None:
    """`others` are linker arguments for the libraries that the archive's kernels call into."""
    view = View.of_file(path)
    if not view.startswith(archive.MAGICS):
        raise InputError(path, "not a static library")
    if os.path.exists(output) and os.path.samefile(path, output):
        raise SyclinkError(f"{output} is the input; give -o another name")
    catalog = Catalog(
        ld.LdLine(
            ["--whole-archive", os.path.join(".", path), "--no-whole-archive", *others]
        ).inputs()
    )
    own = [each for each in catalog.objects if os.path.samefile(each.origin.path, path)]
    with Scratch(os.path.dirname(output) or ".") as beside, Scratch() as temporary:
        folder = beside if settings.launcher else temporary
        session = Session(catalog, compiler, settings, folder, True, Progress())
        session.judge(unusable_objects(own, can_use_lto=False))
        # Ungrouped, so that a program gets the kernels of only the members that it takes.
        plan = session.plan((), group=False)
        if plan.host_needs:
            needed = plan.host_needs[0].label
            raise SyclinkError(
                f"{path} shares a device_global with {needed}; put both in one archive"
            )
        session.judge(plan.findings)
        members = _Prelinker(session, plan, own).members(view)
        files = [write_file(folder, os.path.basename(name), content) for name, content in members]
        written = os.path.join(beside, "prelinked.a")
        compiler.run_tool("llvm-ar", ["qcsD", written, *files], f"{output} could not be written")
        os.replace(written, output)
        session.finish(output)
        compiler.store.trim()


def _anchor(*identity: str) -> str:
    return f"{PRELINK_ANCHOR}{PRELINK_VERSION}_{cache.key_of(*identity)[:24]}"


class _Prelinker:
    """Images define no symbol that a linker would look for, so anchors tie them to members."""

    def __init__(self, session: Session, plan: Plan, own: list[HostObject]) -> None:
        self._session = session
        self._plan = plan
        self._own = {(os.path.realpath(o.content.path), o.content.offset): o for o in own}
        self._world = session.world
        self._unit_anchors = [_anchor(session.builder.key(unit)) for unit in plan.units]
        self._member_anchors = {
            each.label: _anchor(each.name, os.fsdecode(each.content.read()), str(index))
            for index, each in enumerate(own)
        }

    def members(self, library: View) -> list[tuple[str, bytes]]:
        units = self._plan.units
        built = self._session.build(units)
        anchors_of: dict[str, list[str]] = {}
        for unit, anchor in zip(units, self._unit_anchors, strict=True):
            for kernel, _ in unit.kernels:
                anchors_of.setdefault(kernel, []).append(anchor)

        members = []
        for name, view in archive.members(library):
            each = self._own.get((os.path.realpath(view.path), view.start))
            content = self._rewrite(each, anchors_of) if each else view.read()
            members.append((name, content))
        for unit, anchor, result in zip(units, self._unit_anchors, built, strict=True):
            needs = [self._member_anchors[label] for label in unit.state_owners]
            if unit.guards:
                needs.append(_anchor(anchor, "guards"))
                guards = View.of_bytes(host_line.guard_object(list(unit.guards)), unit.name)
                members.append(
                    (f"guards-{anchor[-12:]}.o", edit_object(elf.Elf(guards), {}, needs[-1:]))
                )
            wrapper = View.of_file(result.path).read().replace(*_IMAGE_SECTION_RENAMING)
            images = edit_object(elf.Elf(View.of_bytes(wrapper, unit.name)), {}, [anchor], needs)
            members.append((f"device-{anchor[-12:]}.o", images))
        return members

    def _rewrite(self, each: HostObject, anchors_of: dict[str, list[str]]) -> bytes:
        """The kernels leave the member's bundles; the device functions stay, for SYCL consumers."""
        if each.source.prelinked:
            return each.content.read()
        file = elf.Elf(each.content.view())
        contents = {}
        for section in file.named(markers.SYCL_BUNDLE, markers.OFFLOADING):
            start = each.content.offset + section.offset
            inside = [
                module
                for module in each.source.modules
                if start <= self._session.catalog.code[module].offset < start + section.size
            ]
            if section.name == markers.OFFLOADING and inside:
                raise InputError(each.label, "prelink cannot rewrite --offload-new-driver objects")
            if inside:
                contents[section.index] = self._without_kernels(inside)
        kernels = (k.name for m in each.source.modules for k in self._world.summary(m).kernels)
        needs = sorted({anchor for kernel in kernels for anchor in anchors_of.get(kernel, ())})
        return edit_object(file, contents, [self._member_anchors[each.label]], needs)

    def _without_kernels(self, modules: list[Module]) -> bytes:
        slices = []
        parts: list[str] = []
        for module in modules:
            known = self._world.summary(module)
            kept = [entry for entry in known.entries.values() if entry.kind != summary.KERNEL]
            slices.append(Slice(module, tuple(entry.name for entry in kept)))
            parts += known.context, *(entry.digest for entry in kept)
        target = modules[0].target
        code = Code(target, tuple(slices), (), (), cache.key_of("prelinked", str(target), *parts))
        return self._session.builder.bitcode(code, modules[0].label)
