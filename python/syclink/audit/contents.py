"""Reads all the device code in one file, whether or not Syclink linked it."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from syclink.audit import provenance
from syclink.audit.gather import Binary
from syclink.cache.store import Cache
from syclink.driver.runtime_names import LAUNCH_NAMES, SYCL_STEM
from syclink.errors import InputError
from syclink.formats import elf
from syclink.formats.elf.dynamic import NO_SYMBOLS, DynamicSymbols, read_dynamic_symbols
from syclink.formats.files import View
from syclink.formats.images.table import Image, read_images
from syclink.formats.objects import archive, compiled_symbols, markers
from syclink.formats.stored import interface, prelinked
from syclink.inputs.catalog import Catalog
from syclink.inputs.summaries import Summaries
from syclink.linkline import ld
from syclink.progress import Progress
from syclink.resources import machine
from syclink.summary import Summary
from syclink.targets.target import DeviceTarget
from syclink.toolchain.probe.compiler import Compiler

OBJECT, ARCHIVE, LIBRARY, PROGRAM = "object", "archive", "shared library", "program"
MAGICS = (elf.MAGIC, markers.BITCODE_MAGIC, *markers.BINARY_BUNDLE_MAGICS, *archive.MAGICS)


class Unlinked(NamedTuple):
    """A device module that has not been through a device link."""

    target: DeviceTarget
    summary: Summary
    size: int


class Contents(NamedTuple):
    """The device code that one file holds, linked or not."""

    file: Binary
    kind: str
    images: list[Image]
    unlinked: list[Unlinked]
    interface: interface.Interface | None
    compiled_kernels: frozenset[str] | None
    """The kernels listed in `.tgtsym`, or None if the file has no such section."""
    guards: DynamicSymbols
    """The guard symbols that the file needs, and those that it exports."""
    images_by_syclink: int
    may_launch: bool
    """Whether the host code may launch kernels, as estimated without `.tgtsym`."""
    record: "interface.Interface | None" = None
    """The file's device interface or, if it has none, its kernel record."""
    prelinked_kernels: frozenset[str] = frozenset()
    """The kernels that its prelinked members launch."""
    dropped: Sequence[interface.Interface] = ()
    """Records of the kernels that the compiler left out of prelinked images."""
    has_link_mark: bool = False
    is_stripped: bool = False

    @property
    def label(self) -> str:
        return self.file.label

    @property
    def linked_by(self) -> str | None:
        """SYCLINK, MIXED or OTHER of `provenance`, or None if it has no linked device code."""
        if self.images_by_syclink == len(self.images):
            return provenance.SYCLINK if self.images or self.interface else None
        return provenance.MIXED if self.images_by_syclink else provenance.OTHER

    @property
    def is_linked(self) -> bool:
        return self.kind in (LIBRARY, PROGRAM)


def read_contents(binary: Binary, cache: Cache) -> Contents:
    """Read an object, an archive, a shared library or a program."""
    view = View.of_file(binary.path, binary.label)
    if not view.startswith(MAGICS):
        raise InputError(view.label, "not an object, an archive, a shared library or a program")
    if view.startswith(elf.MAGIC):
        if not elf.is_native(view):
            raise InputError(view.label, "not a file for x86-64")
        if (file := elf.Elf(view)).type != elf.RELOCATABLE:
            return _linked(binary, file)

    is_archive = view.startswith(archive.MAGICS)
    images, listings, prelinked_listings, ours = [], [], list[bytes](), 0
    dropped: list[interface.Interface] = []
    for member in (member for _, member in archive.members(view)) if is_archive else [view]:
        if elf.is_native(member):
            images += (found := read_images(elf.Elf(member)))
            ours += provenance.count_linked_by_syclink(elf.Elf(member), found)
            dropped += interface.read_records(elf.Elf(member), markers.DROPPED)
            listings.append(elf.Elf(member).read(markers.COMPILED_SYMBOLS))
            prelinked_listings += listings[-1:] if listings[-1] and prelinked.read(member) else ()
    compiled = compiled_symbols.kernels(b"".join(listings))
    kind = ARCHIVE if is_archive else OBJECT
    unlinked = _unlinked(binary.path, cache)
    contents = Contents(binary, kind, images, unlinked, None, compiled, NO_SYMBOLS, ours, False)
    return contents._replace(
        prelinked_kernels=compiled_symbols.kernels(b"".join(prelinked_listings)), dropped=dropped
    )


def open_modules(path: str, cache: Cache) -> tuple[Catalog, Summaries]:
    """Return the catalog of a file's device modules, and the loader of their summaries."""
    catalog = Catalog(ld.LdLine([os.path.join(".", path)]).inputs())
    jobs = machine.cores()
    return catalog, Summaries(catalog.code, cache, lambda: Compiler.find(cache), jobs, Progress())


def _unlinked(path: str, cache: Cache) -> list[Unlinked]:
    catalog, modules = open_modules(path, cache)
    modules.load(catalog.code)
    cache.trim()
    return [Unlinked(m.target, modules.summary(m), blob.size) for m, blob in catalog.code.items()]


def _linked(binary: Binary, file: elf.Elf) -> Contents:
    view = file.view
    dynamic_names = file.read(".dynstr")
    has_guards = interface.GUARD_PREFIX.encode() in dynamic_names
    images = read_images(file)
    offered, _ = interface.read(file) or (None, None)
    has_listing = bool(file.named(markers.COMPILED_SYMBOLS))
    listing = file.read(markers.COMPILED_SYMBOLS)
    is_program = file.type == elf.EXECUTABLE or bool(file.named(".interp"))
    runtime = SYCL_STEM.encode()
    uses_runtime = runtime in dynamic_names or (not file.table and view.find(runtime) >= 0)
    is_stripped = not file.of_type(elf.SHT_SYMTAB)
    return Contents(
        file=binary,
        kind=PROGRAM if is_program else LIBRARY,
        images=images,
        unlinked=[],
        interface=offered,
        compiled_kernels=compiled_symbols.kernels(listing) if has_listing else None,
        guards=read_dynamic_symbols(file, interface.GUARD_PREFIX) if has_guards else NO_SYMBOLS,
        images_by_syclink=provenance.count_linked_by_syclink(file, images),
        may_launch=uses_runtime and (is_stripped or any(view.find(n) >= 0 for n in LAUNCH_NAMES)),
        record=offered or interface.read_record(file),
        dropped=list(interface.read_records(file, markers.DROPPED)),
        has_link_mark=bool(file.named(markers.LINK_MARK)),
        is_stripped=is_stripped,
    )
