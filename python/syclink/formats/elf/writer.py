"""Writes small relocatable objects, and edits copies of existing ones."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from syclink.formats import elf

_IDENT = elf.MAGIC + bytes([2, 1, 1, 3])  # the GNU ABI, without which ld ignores SHF_RETAIN
_GLOBAL_OBJECT, _GLOBAL_NOTYPE, _HIDDEN = 0x11, 0x10, 2
_FIRST_RESERVED_INDEX = 0xFF00
_ALIGNMENT = 8


class NewSection(NamedTuple):
    """A section to write, with the symbols that it defines or needs."""

    name: str
    flags: int
    content: bytes = b""
    defines: Sequence[str] = ()
    """Data symbols to export, one byte each, from the start of the section."""
    points_to: Sequence[str] = ()
    """Undefined symbols whose addresses fill the section, in place of `content`."""


class _Strings:
    def __init__(self, start: bytes = b"\0") -> None:
        self.data = bytearray(start)

    def add(self, text: str) -> int:
        offset = len(self.data)
        self.data += os.fsencode(text) + b"\0"
        return offset


def _append(image: bytearray, content: bytes | bytearray) -> int:
    image += bytes(-len(image) % _ALIGNMENT)
    offset = len(image)
    image += content
    return offset


def write_object(sections: Iterable[NewSection]) -> bytes:
    """Return a relocatable x86-64 object with these sections."""
    image = bytearray(elf.HEADER.size)
    strings, symbols = _Strings(), [bytes(elf.SYMBOL.size)]
    strings_index, symbols_index = 1, 2
    headers = [bytes(elf.SECTION.size)] * 3

    def header(name: str, kind: int, flags: int, content: bytes, *link_info_entry: int) -> bytes:
        link, info, entry_size = link_info_entry or (0, 0, 0)
        fields = (0, _append(image, content), len(content))
        return elf.SECTION.pack(
            strings.add(name), kind, flags, *fields, link, info, _ALIGNMENT, entry_size
        )

    for section in (*sections, NewSection(".note.GNU-stack", 0)):
        index = len(headers)
        content = bytes(8 * len(section.points_to)) or section.content
        content = content.ljust(len(section.defines), b"\0")
        headers.append(header(section.name, elf.SHT_PROGBITS, section.flags, content))
        for offset, name in enumerate(section.defines):
            symbols.append(elf.SYMBOL.pack(strings.add(name), _GLOBAL_OBJECT, 0, index, offset, 1))
        relocations = bytearray()
        for slot, name in enumerate(section.points_to):
            relocations += elf.RELOCATION.pack(8 * slot, elf.R_X86_64_64, len(symbols), 0)
            symbols.append(elf.SYMBOL.pack(strings.add(name), _GLOBAL_OBJECT, 0, 0, 0, 0))
        if relocations:
            fields = (symbols_index, index, elf.RELOCATION.size)
            name = f".rela{section.name}"
            headers.append(header(name, elf.SHT_RELA, 0, bytes(relocations), *fields))

    fields = (strings_index, 1, elf.SYMBOL.size)
    headers[symbols_index] = header(".symtab", elf.SHT_SYMTAB, 0, b"".join(symbols), *fields)
    own_name = b".strtab\0"
    headers[strings_index] = header(".strtab", elf.SHT_STRTAB, 0, bytes(strings.data) + own_name)
    table = _append(image, b"".join(headers))
    sizes = (elf.HEADER.size, 0, 0, elf.SECTION.size, len(headers), strings_index)
    elf.HEADER.pack_into(image, 0, _IDENT, elf.RELOCATABLE, elf.X86_64, 1, 0, 0, table, 0, *sizes)
    return bytes(image)


def edit_object(
    source: elf.Elf,
    contents: Mapping[int, bytes],
    define: Sequence[str] = (),
    require: Sequence[str] = (),
    new_sections: Sequence[NewSection] = (),
) -> bytes:
    """Copy an object, with new contents for some sections, and with more symbols and sections.

    The symbols have no storage. They exist so that one archive member pulls in another.
    """
    sections = source.sections()
    contents = dict(contents)
    symtab = next((s for s in sections if s.type == elf.SHT_SYMTAB), None)
    if symtab is None:
        raise source.view.damaged("it has no symbol table")
    strings = _Strings(source.content(source.section(symtab.link)).read())
    added = [
        elf.SYMBOL.pack(strings.add(name), _GLOBAL_NOTYPE, _HIDDEN, index, 0, 0)
        for names, index in ((define, elf.SHN_ABS), (require, 0))
        for name in names
    ]
    contents[symtab.index] = source.content(symtab).read() + b"".join(added)
    header = list(elf.HEADER.unpack(source.view.read(0, elf.HEADER.size)))
    names_index = sections[0].link if header[13] == elf.SHN_XINDEX else header[13]
    # clang keeps the names of sections and of symbols in one table.
    shares_table = names_index == symtab.link
    names = strings if shares_table else _Strings(source.content(sections[names_index]).read())
    name_offsets = [names.add(section.name) for section in new_sections]
    contents |= {symtab.link: bytes(strings.data), names_index: bytes(names.data)}
    for section in sections:
        if section.type == elf.SHT_SYMTAB_SHNDX:
            contents[section.index] = source.content(section).read() + bytes(4 * len(added))

    image, table = bytearray(source.view.read()), bytearray(source.table)
    for index, content in contents.items():
        old = sections[index]
        image[old.offset : old.offset + old.size] = bytes(source.content(old).size)
        fields = list(elf.SECTION.unpack_from(table, index * elf.SECTION.size))
        fields[4:6] = _append(image, content), len(content)
        elf.SECTION.pack_into(table, index * elf.SECTION.size, *fields)
    for offset, new in zip(name_offsets, new_sections, strict=True):
        place = (0, _append(image, new.content), len(new.content))
        table += elf.SECTION.pack(offset, elf.SHT_PROGBITS, new.flags, *place, 0, 0, 1, 0)
    count = len(table) // elf.SECTION.size
    if count >= _FIRST_RESERVED_INDEX:  # the first section's size then holds the count
        table[32:40], count = count.to_bytes(8, "little"), 0
    header[6], header[12] = _append(image, table), count
    elf.HEADER.pack_into(image, 0, *header)
    return bytes(image)
