"""Reads the symbols and the notes of a device's ELF file."""

from collections.abc import Iterator
from typing import NamedTuple

from syclink.formats import elf
from syclink.formats.files import View

_SHT_NOTE = 7


class Symbol(NamedTuple):
    name: str
    size: int


def read_symbols(file: elf.Elf) -> Iterator[Symbol]:
    """Yield every row of the full symbol table or, in a stripped file, of the dynamic one."""
    for section in (file.of_type(elf.SHT_SYMTAB) or file.of_type(elf.SHT_DYNSYM))[:1]:
        table, names = file.content(section), file.content(file.section(section.link))
        rows = table.read(0, table.size - table.size % elf.SYMBOL.size)
        for name, _, _, _, _, size in elf.SYMBOL.iter_unpack(rows):
            yield Symbol(names.string(name), size)


def read_notes(file: elf.Elf, owner: bytes, kind: int) -> Iterator[View]:
    """Yield the content of each note of one owner and type."""
    for section in file.of_type(_SHT_NOTE):
        notes, offset = file.content(section), 0
        while offset + 12 <= notes.size:
            name_size, size, found = (notes.number(offset + at, 4) for at in (0, 4, 8))
            start = offset + 12 + name_size + -name_size % 4
            if found == kind and notes.read(offset + 12, name_size).rstrip(b"\0") == owner:
                yield notes.part(start, size)
            offset = start + size + -size % 4
