"""Reads the device images that were linked into a program, a library or a wrapper object."""

import bisect
import functools
import itertools
import os
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from syclink.errors import InputError
from syclink.formats import compression, elf
from syclink.formats.elf.symbols import all_symbols
from syclink.formats.files import View
from syclink.formats.images import fatbin
from syclink.formats.objects import bundles, markers
from syclink.formats.symbol_names import is_kernel_name
from syclink.targets.parse import parse_recorded
from syclink.targets.target import AMD_GPU, NVIDIA_GPU, SPIR64_GEN, DeviceTarget

_R_X86_64_RELATIVE = 8
_SYCL_KIND = 4
# Maps a record's version to the offset of its image pointer. Entries and properties follow that.
_IMAGE_FIELD = {2: 48, 3: 32}
VIRTUAL_FUNCTIONS = "SYCL/virtual functions"
"""This group of properties names the sets of virtual functions that an image has or uses."""
IMPORTS, EXPORTS = "SYCL/imported symbols", "SYCL/exported symbols"
VARIABLES = "SYCL/device globals"
_VARIABLE_MAPPING = "@global_id_mapping"
_PROPERTY_SET_SIZE, _PROPERTY_SIZE = 24, 32


class Image(NamedTuple):
    targets: tuple[DeviceTarget, ...]
    """Every architecture in the image, oldest first. There is at least one."""
    entries: tuple[str, ...]
    """The names of both the kernels and the exported functions."""
    exports: tuple[str, ...]
    imports: tuple[str, ...]
    stored: View
    variables: Mapping[str, bool] = {}
    """Maps the unique ID of each device global in the image to whether it has image scope."""
    variable_symbols: Mapping[str, str] = {}
    """On NVIDIA and AMD, maps each of those IDs to the symbol by which the runtime finds it."""
    options: str = ""
    """The options for the device's run-time compiler."""
    virtual_sets: frozenset[str] = frozenset()
    """The sets of virtual functions that it has or uses. The runtime links all images of a set."""

    @property
    def target(self) -> DeviceTarget:
        return self.targets[0]

    @property
    def kernels(self) -> list[str]:
        entries = set(self.entries)
        # NVIDIA and AMD images hold a variant of each kernel for launches with a global offset.
        variants = {f"{name}_with_offset" for name in entries}
        return sorted(filter(is_kernel_name, entries - variants - set(self.exports)))

    @property
    def compressed(self) -> bool:
        return self.stored.startswith(markers.ZSTD_MAGIC)

    def content(self) -> bytes:
        return compression.unzstd(self.stored) if self.compressed else self.stored.read()

    def code(self) -> View:
        return View.of_bytes(self.content(), self.stored.label)


class _Memory:
    """The file as the loader would lay it out, with its pointers relocated."""

    def __init__(self, file: elf.Elf) -> None:
        self.file = file
        sections = file.sections()
        relocatable = file.type == elf.RELOCATABLE
        # An object's sections have no addresses yet, so their file offsets are used instead.
        self.bases = [s.offset if relocatable else s.address for s in sections]
        loaded = (s for s in sections if s.flags & elf.SHF_ALLOC and s.type != elf.SHT_NOBITS)
        self._loaded = sorted((s for s in loaded if s.size), key=lambda s: self.bases[s.index])
        self._starts = [self.bases[s.index] for s in self._loaded]
        self._content = functools.cache(lambda index: file.content(self._loaded[index]))
        self._symbols = all_symbols(file) if relocatable else []
        self.pointers: dict[int, int] = {}
        for section in sections:
            if section.type == elf.SHT_RELA:
                self._relocate(section, relocatable)

    def _relocate(self, section: elf.Section, relocatable: bool) -> None:
        table = self.file.content(section)
        content = table.read(0, table.size - table.size % 24)
        if not relocatable:
            # A program may have a million relocations, so avoid a Python-level loop.
            words = memoryview(content).cast("Q")
            relative = map(_R_X86_64_RELATIVE.__eq__, words[1::3])
            pairs = zip(words[::3], words[2::3], strict=True)
            self.pointers.update(itertools.compress(pairs, relative))
            return
        rows = elf.RELOCATION.iter_unpack(content)
        base = self.file.section(section.info).offset
        for offset, kind, index, addend in rows:
            if kind == elf.R_X86_64_64 and index < len(self._symbols):
                symbol = self._symbols[index]
                if 0 < symbol.section < len(self.bases):
                    target = self.bases[symbol.section] + symbol.value
                    self.pointers[base + offset] = target + addend

    def _locate(self, address: int) -> tuple[View, int]:
        """Return the section that holds an address, and the address's offset in it."""
        index = bisect.bisect_right(self._starts, address) - 1
        if index < 0:
            raise self.file.view.damaged("a device image points outside the file")
        return self._content(index), address - self._starts[index]

    def at(self, address: int) -> View:
        """Return the bytes from an address to the end of its section."""
        content, offset = self._locate(address)
        return content.part(offset, content.size - offset)

    def pointer(self, address: int) -> int:
        return self.pointers.get(address) or View.number(*self._locate(address), 8)

    def text(self, address: int) -> str:
        target = self.pointer(address)
        return View.string(*self._locate(target)) if target else ""

    def span(self, address: int) -> View:
        """Return the bytes between the begin and end pointers that are stored at an address."""
        begin, end = self.pointer(address), self.pointer(address + 8)
        return self.at(begin).part(0, end - begin) if begin != end else self.file.view.part(0, 0)

    def value(self, row: int) -> View:
        """Return the bytes of the property at an address. The first 8 hold a count of bits."""
        return self.at(self.pointer(row + 8)).part(0, self.at(row + 24).number(0, 8))

    def rows(self, address: int, row_size: int) -> range:
        begin = self.pointer(address)
        return range(begin, begin + self.span(address).size, row_size)

    def pointers_to(self, values: set[int]) -> list[int]:
        """List the addresses of the pointers to any of these addresses."""
        is_wanted = map(values.__contains__, self.pointers.values())
        found = set(itertools.compress(self.pointers, is_wanted))
        # Some pointers have no RELA entry: those in a non-PIE program, and packed (RELR) ones.
        holding = (".data", ".rodata") if self.file.type == elf.EXECUTABLE else (".data",)
        for section, start in zip(self._loaded, self._starts, strict=True):
            if self.file.type != elf.RELOCATABLE and section.name.startswith(holding):
                content = self.file.content(section)
                skip = -start % 8
                size = max(0, content.size - skip) // 8 * 8
                words = memoryview(content.read(skip, size) if size else b"").cast("Q")
                addresses = itertools.count(start + skip, 8)
                found.update(itertools.compress(addresses, map(values.__contains__, words)))
        return sorted(found)


def read_images(file: elf.Elf) -> list[Image]:
    """Read a file's images, in the order in which it registers them with the runtime."""
    return [_image_at(*record) for record in _records(file)]


def image_scope_users(images: Iterable[Image]) -> dict[DeviceTarget, dict[str, list[str]]]:
    """For each target, map each image-scope variable to the kernels of the images that list it."""
    users: dict[DeviceTarget, dict[str, list[str]]] = {}
    for image in images:
        for variable in (name for name, has_scope in image.variables.items() if has_scope):
            users.setdefault(image.target, {}).setdefault(variable, []).extend(image.kernels)
    return users


def read_entries(file: elf.Elf) -> set[str]:
    """Read only the names of the kernels and functions in a file's images."""
    return {name for memory, _, field in _records(file) for name in _entries(memory, field + 16)}


def read_property_values(file: elf.Elf) -> dict[int, tuple[str, bytes]]:
    """Map the address of each pointer to a property's bytes to its group's name and those bytes.

    In an object, an address is an offset in the file.
    """
    return {
        row + 8: (memory.text(group), memory.value(row).read())
        for memory, _, field in _records(file)
        for group in memory.rows(field + 32, _PROPERTY_SET_SIZE)
        for row in memory.rows(group + 8, _PROPERTY_SIZE)
        if memory.pointer(row + 8)  # a number is stored in the row itself
    }


def _records(file: elf.Elf) -> list[tuple[_Memory, int, int]]:
    """Find the address of each image's record, and of the record's pointer to the image.

    They are found through `.tgtimg`, because that section survives strip and symbols do not.
    """
    tables = file.named(markers.IMAGE_TABLE)
    if not tables:
        return []
    memory = _Memory(file)
    in_tables = [
        range(memory.bases[t.index], memory.bases[t.index] + file.content(t).size) for t in tables
    ]
    starts = (memory.pointer(row) for table in in_tables for row in table[::16])
    images: dict[int, list[tuple[_Memory, int, int]]] = {start: [] for start in starts if start}
    for field in memory.pointers_to(set(images)):
        if not any(field in table for table in in_tables):
            images.get(memory.pointer(field), []).extend(_record_around(memory, field))
    if any(not found and not _is_foreign(memory, start) for start, found in images.items()):
        known = " and ".join(map(str, _IMAGE_FIELD))
        problem = f"a device image's record is of an unknown version (Syclink reads {known})"
        raise InputError(file.view.label, f"{problem}; update Syclink, or rebuild a damaged file")
    return [image for found in images.values() for image in found]


def _is_foreign(memory: _Memory, start: int) -> bool:
    """Say whether an image is in an OpenMP or HIP section. `.tgtimg` lists those too."""
    return any(
        0 <= start - memory.bases[section.index] < section.size
        for section in memory.file.named(markers.BUNDLE, markers.OFFLOADING)
        if section.flags & elf.SHF_ALLOC and not section.name.startswith(markers.SYCL_BUNDLE)
    )


def _record_around(memory: _Memory, field: int) -> list[tuple[_Memory, int, int]]:
    """Return the image record whose start pointer is at `field`, or nothing if there is none."""
    before = memory.at(field)
    for version, offset in _IMAGE_FIELD.items():
        head = before.buffer[max(0, before.start - offset) : before.start][:3]
        if head == bytes([version, 0, _SYCL_KIND]):
            return [(memory, field - offset, field)]
    return []


def _image_at(memory: _Memory, record: int, field: int) -> Image:
    properties = {
        memory.text(group): {
            memory.text(row): row for row in memory.rows(group + 8, _PROPERTY_SIZE)
        }
        for group in memory.rows(field + 32, _PROPERTY_SET_SIZE)
    }

    def value(row: int) -> bytes:
        return memory.value(row).read(8)

    triple = memory.text(record + 8)
    image = Image(
        targets=(parse_recorded(triple) or DeviceTarget(triple),),
        entries=_entries(memory, field + 16),
        exports=tuple(properties.get(EXPORTS, ())),
        imports=tuple(properties.get(IMPORTS, ())),
        stored=memory.span(field),
        options=memory.text(record + 16),
        virtual_sets=frozenset(
            name
            for row in properties.get(VIRTUAL_FUNCTIONS, {}).values()
            for name in os.fsdecode(value(row)).rstrip("\0").split(",")
        ),
        variables={  # each value is a size and a flag
            name: any(value(row)[4:8]) for name, row in properties.get(VARIABLES, {}).items()
        },
        variable_symbols={
            name.removesuffix(_VARIABLE_MAPPING): os.fsdecode(value(row))
            for name, row in properties.get("SYCL/program metadata", {}).items()
            if name.endswith(_VARIABLE_MAPPING)
        },
    )
    hints = image.options
    if row := properties.get("SYCL/device requirements", {}).get("compile_target"):
        hints += " " + value(row).decode("latin-1")
    return image._replace(targets=_architectures(image, hints) or image.targets)


def _entries(memory: _Memory, field: int) -> tuple[str, ...]:
    table = memory.span(field)
    is_new_layout = table.size > 0 and table.number(8, 4) == 0x0008_0001
    size, name = (56, 24) if is_new_layout else (32, 8)
    return tuple(memory.text(row + name) for row in memory.rows(field, size))


def _architectures(image: Image, hints: str) -> tuple[DeviceTarget, ...]:
    """Find the architectures in an image or its options. Its record names only the triple."""
    names = []
    if image.target == SPIR64_GEN:
        names = re.findall(r"intel_gpu_\w+", hints)[:1]
    elif image.target.family == AMD_GPU:
        if (code := image.code()).startswith(markers.BINARY_BUNDLE_MAGICS):
            hints = " ".join(name for name, _ in bundles.binary_bundle(code))
        names = re.findall(r"gfx\S+", hints)
    elif image.target.family == NVIDIA_GPU:
        if (code := image.code()).startswith(fatbin.MAGIC):
            hints = " ".join(member.arch for member in fatbin.members(code))
        names = re.findall(r"sm_\w+", hints)
    return tuple(sorted(set(filter(None, map(parse_recorded, names))), key=lambda each: each.age))
