"""Reads each kernel's resources from NVIDIA machine code."""

import struct
from collections.abc import Iterator

from syclink.formats import elf
from syclink.formats.elf.symbols import all_symbols
from syclink.formats.files import View
from syclink.formats.images.resources import Resources

_SIZED_FORMAT = 4
_STACK_SIZE, _REGISTERS, _CUDA_VERSION, _ANNOTATIONS = 0x12, 0x2F, 0x37, 0x55
_SPILL_ANNOTATION = 1
_UNBOUNDED = 0xFFFFFFFF  # the stack of a kernel that recurses
_ANNOTATING_CUDA = 126  # the oldest CUDA (12.6) that is known to annotate spills
_ACCESS_BYTES = (1, 1, 2, 2, 4, 8, 16, 16)
_FIRST_WITH_LONG_INSTRUCTIONS, _FIRST_WITH_RESERVED_MEMORY = 70, 90
_RESERVED_SHARED_BYTES = 1024


def read_resources(file: elf.Elf, sm: int) -> dict[str, Resources]:
    """Return what `ptxas -v` printed for each kernel. `sm` is the architecture's number."""
    sections = {section.name: section for section in file.sections()}
    symbols = all_symbols(file)
    figures: dict[tuple[str, int], int] = {}
    for kind, value in _attributes(file, sections.get(".nv.info")):
        if kind in (_STACK_SIZE, _REGISTERS) and value.number(0, 4) < len(symbols):
            figures[symbols[value.number(0, 4)].name, kind] = value.number(4, 4)
    found = {}
    for name in (name for name, kind in figures if kind == _REGISTERS):
        if not (text := sections.get(f".text.{name}")):
            continue
        stack = figures.get((name, _STACK_SIZE), _UNBOUNDED)
        attributes = list(_attributes(file, sections.get(f".nv.info.{name}")))
        shared = sections[f".nv.shared.{name}"].size if f".nv.shared.{name}" in sections else 0
        if sm >= _FIRST_WITH_RESERVED_MEMORY:  # the driver reserves the section's start
            shared = max(0, shared - _RESERVED_SHARED_BYTES)
        found[name] = Resources(
            bytes=text.size,
            registers=figures[name, _REGISTERS],
            spill_bytes=_spill_stores(file.content(text), attributes, sm) if stack else 0,
            local_bytes=shared,
            private_bytes=None if stack == _UNBOUNDED else stack,
        )
    return found


def _attributes(file: elf.Elf, section: elf.Section | None) -> Iterator[tuple[int, View]]:
    """Yield the kind and value of each variable-sized record in a `.nv.info` section."""
    records, offset = file.content(section) if section else file.view.part(0, 0), 0
    while offset < records.size:
        form, kind, size = struct.unpack("<BBH", records.read(offset, 4))
        offset += 4
        if form == _SIZED_FORMAT:
            yield kind, records.part(offset, size)
            offset += size


def _spill_stores(code: View, attributes: list[tuple[int, View]], sm: int) -> int | None:
    """Add up the stores that ptxas marked as spills. The file has no total."""
    marks = b"".join(value.read() for kind, value in attributes if kind == _ANNOTATIONS)
    if not marks:
        versions = (value.number(0, 4) for kind, value in attributes if kind == _CUDA_VERSION)
        return 0 if max(versions, default=0) >= _ANNOTATING_CUDA else None
    if len(marks) % 8:
        return None
    total = 0
    for kind, offset in struct.iter_unpack("<II", marks):
        size = _stored_bytes(code, offset, sm) if kind == _SPILL_ANNOTATION else None
        if size is None:
            return None
        total += size
    return total


def _stored_bytes(code: View, offset: int, sm: int) -> int | None:
    """Return the bytes that an STL instruction stores, 0 for an LDL, or None for any other."""
    if sm >= _FIRST_WITH_LONG_INSTRUCTIONS:
        word = code.number(offset, 16)
        opcode, width, store, load = word & 0x1FF, word >> 73 & 7, 0x187, 0x183
    else:
        word = code.number(offset, 8)
        opcode, width, store, load = word >> 51, word >> 48 & 7, 0x1DEA, 0x1DE8
    return {store: _ACCESS_BYTES[width], load: 0}.get(opcode)
