"""Reads a linked file's dynamic symbols with their versions, and binds them as the loader does."""

import os
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from syclink.errors import InputError
from syclink.formats import elf
from syclink.formats.elf.symbols import read_dependencies
from syclink.formats.files import View

_SHT_VERDEF, _SHT_VERNEED, _SHT_VERSYM = 0x6FFFFFFD, 0x6FFFFFFE, 0x6FFFFFFF
_FIRST_NAMED_VERSION, _NOT_DEFAULT = 2, 0x8000
_SHN_ABS = 0xFFF1
_STB_GNU_UNIQUE = 10


class Reference(NamedTuple):
    """A symbol as a consumer asks for it. The version is empty if it names none."""

    name: str
    version: str


class DynamicSymbols(NamedTuple):
    """What a linked file offers to the loader, and what it asks of it."""

    defined: Mapping[Reference, bool]
    """Each definition, and whether it is the default one of its name."""
    names: frozenset[str]
    """Of the definitions that serve a reference without a version."""
    weak: frozenset[str]
    """The names of the weak definitions, and of the statics of inline functions."""
    needed: tuple[Reference, ...]
    versions: frozenset[str]
    """The versions that the file defines."""
    has_version_table: bool

    def satisfies(self, wanted: Reference) -> bool:
        """Say whether the loader would bind a reference to this file."""
        if not wanted.version:
            return wanted.name in self.names
        is_accepted = wanted.version in self.versions if self.versions else self.has_version_table
        return wanted in self.defined or (is_accepted and (wanted.name, "") in self.defined)


NO_SYMBOLS = DynamicSymbols({}, frozenset(), frozenset(), (), frozenset(), False)


def open_library(path: str) -> elf.Elf:
    """Open a shared library that has dynamic symbols to read. Raises for any other file."""
    view = View.of_file(path)
    if not elf.is_native(view) or (file := elf.Elf(view)).type != elf.SHARED:
        raise InputError(path, "not a shared library for x86-64")
    if not file.of_type(elf.SHT_DYNSYM):
        raise InputError(path, "its section table is gone; use a copy that still has one")
    if file.named(".interp") and not read_dependencies(view).soname:
        raise InputError(path, "a program, not a shared library")
    return file


def read_dynamic_symbols(file: elf.Elf, prefix: str = "") -> DynamicSymbols:
    """Read the global dynamic symbols whose names start with `prefix`."""
    own = dict(_defined_versions(file))
    versions = own | dict(_needed_versions(file))
    table = b"".join(file.content(section).read() for section in file.of_type(_SHT_VERSYM))
    defined, names, weak, needed = {}, set(), set(), []
    for section in file.of_type(elf.SHT_DYNSYM)[:1]:
        rows, strings = file.content(section), file.content(file.section(section.link)).read()
        whole_rows, start = rows.read(0, rows.size - rows.size % elf.SYMBOL.size), prefix.encode()
        for index, (at, info, _, home, _, _) in enumerate(elf.SYMBOL.iter_unpack(whole_rows)):
            if not (at and info >> 4 and strings.startswith(start, at)):
                continue
            name = os.fsdecode(strings[at : strings.find(0, at)])
            number = int.from_bytes(table[2 * index : 2 * index + 2], "little")
            symbol = Reference(name, versions.get(number & ~_NOT_DEFAULT, ""))
            if not home:
                needed.append(symbol)
            elif home != _SHN_ABS or name not in own.values():  # a version has a symbol too
                defined[symbol] = not number & _NOT_DEFAULT
                if defined[symbol] or number == _NOT_DEFAULT | _FIRST_NAMED_VERSION:
                    names.add(name)
                if info >> 4 in (elf.STB_WEAK, _STB_GNU_UNIQUE):
                    weak.add(name)
    return DynamicSymbols(
        defined,
        frozenset(names),
        frozenset(weak),
        tuple(sorted(needed)),
        frozenset(own.values()),
        has_version_table=bool(table),
    )


def _chain(table: View, offset: int, next_field: int) -> Iterator[int]:
    """Yield the offsets of records that each hold the distance to the next."""
    while True:
        yield offset
        if not (distance := table.number(offset + next_field, 4)):
            return
        offset += distance


def _defined_versions(file: elf.Elf) -> Iterator[tuple[int, str]]:
    for section in (each for each in file.of_type(_SHT_VERDEF) if each.size):
        table, strings = file.content(section), file.content(file.section(section.link))
        for at in _chain(table, 0, 16):
            if (number := table.number(at + 4, 2)) >= _FIRST_NAMED_VERSION:
                yield number, strings.string(table.number(at + table.number(at + 12, 4), 4))


def _needed_versions(file: elf.Elf) -> Iterator[tuple[int, str]]:
    for section in (each for each in file.of_type(_SHT_VERNEED) if each.size):
        table, strings = file.content(section), file.content(file.section(section.link))
        for library in _chain(table, 0, 12):
            for at in _chain(table, library + table.number(library + 8, 4), 12):
                yield table.number(at + 6, 2), strings.string(table.number(at + 8, 4))
