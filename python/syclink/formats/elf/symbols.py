"""Reads ELF symbol tables, for host files and device images alike.

Every link with device code reads some. pyelftools is not used, because it takes a tenth of a second
to import, and over a second to read a table of 20,000 symbols.
"""

import os
from typing import NamedTuple

from syclink.formats import elf
from syclink.formats.files import View

STB_LOCAL, STB_WEAK, STB_GNU_UNIQUE = 0, 2, 10
_STV_INTERNAL, _STV_HIDDEN = 1, 2


class ElfSymbol(NamedTuple):
    """One row of a symbol table."""

    name: str
    binding: int
    is_hidden: bool
    section: int
    """The index of the section that defines it, or 0 if it is undefined."""
    value: int
    size: int


class SymbolNames(NamedTuple):
    """The names that a file defines, and those that it needs."""

    defined: frozenset[str]
    undefined: frozenset[str]
    weak: frozenset[str]
    """The names of the weak symbols, whether defined or not."""
    hidden: frozenset[str]
    """The names of the symbols with hidden visibility, whether defined or not."""


def read_table(file: elf.Elf, table: elf.Section) -> list[ElfSymbol]:
    """Read every row of one symbol table."""
    rows, names = file.content(table), file.content(file.section(table.link)).read()
    whole_rows = rows.read(0, rows.size - rows.size % elf.SYMBOL.size)
    hidden = (_STV_INTERNAL, _STV_HIDDEN)
    return [
        ElfSymbol(os.fsdecode(names[at : names.find(0, at)]), info >> 4, other & 3 in hidden, *rest)
        for at, info, other, *rest in elf.SYMBOL.iter_unpack(whole_rows)
    ]


def all_symbols(file: elf.Elf, prefer_dynamic: bool = False) -> list[ElfSymbol]:
    """Read .symtab, or .dynsym if that is preferred. If the file has only one, read that."""
    tables = [*file.of_type(elf.SHT_SYMTAB), *file.of_type(elf.SHT_DYNSYM)]
    return read_table(file, tables[-prefer_dynamic]) if tables else []


def symbol_names(view: View, *, dynamic: bool) -> SymbolNames:
    """Classify the names in a host file's dynamic symbol table, or in its full one."""
    file = elf.Elf(view)
    defined, undefined, weak, hidden = found = tuple(set[str]() for _ in range(4))
    # A link turns hidden symbols into local ones, so a linked file's locals are included.
    skips_locals = dynamic or file.type == elf.RELOCATABLE
    for table in file.of_type(elf.SHT_DYNSYM if dynamic else elf.SHT_SYMTAB):
        for symbol in read_table(file, table):
            if symbol.name and not (skips_locals and symbol.binding == STB_LOCAL):
                name = symbol.name.partition("@")[0]  # a linked file's full table has versions
                (defined if symbol.section else undefined).add(name)
                if symbol.binding == STB_WEAK:
                    weak.add(name)
                if symbol.is_hidden:
                    hidden.add(name)
    return SymbolNames(*map(frozenset, found))


def relocated_names(file: elf.Elf) -> frozenset[str]:
    """Name the dynamic symbols that a linked file's relocations refer to."""
    indexes: set[int] = set()
    loaded = (each for each in file.of_type(elf.SHT_RELA) if each.flags & elf.SHF_ALLOC)
    for table in map(file.content, loaded):
        whole_rows = table.read(0, table.size - table.size % elf.RELOCATION.size)
        indexes.update(memoryview(whole_rows).cast("I")[3 :: elf.RELOCATION.size // 4])
    rows = (enumerate(read_table(file, table)) for table in file.of_type(elf.SHT_DYNSYM))
    return frozenset(symbol.name for each in rows for index, symbol in each if index in indexes)
