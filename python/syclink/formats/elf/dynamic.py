"""Reads a linked file's dynamic symbols with their versions, and binds them as the loader does."""

from collections.abc import Mapping
from typing import NamedTuple

from syclink.errors import InputError
from syclink.formats import elf
from syclink.formats.elf.metadata import FIRST_NAMED_VERSION, read_dependencies, read_versions
from syclink.formats.elf.symbols import STB_GNU_UNIQUE, STB_LOCAL, STB_WEAK, read_table
from syclink.formats.files import View

_SHT_VERSYM = 0x6FFFFFFF
_NOT_DEFAULT = 0x8000


class Reference(NamedTuple):
    """A symbol's name and version. The version is empty for an unversioned symbol."""

    name: str
    version: str


class DynamicSymbols(NamedTuple):
    """The dynamic symbols that a linked file defines and needs."""

    defined: Mapping[Reference, bool]
    """Maps each definition to whether it is the default version of its name."""
    names: frozenset[str]
    """The names to which an unversioned reference can bind."""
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


def open_library(path: str, label: str = "") -> elf.Elf:
    """Open a shared library that has dynamic symbols to read. Raises for any other file."""
    view = View.of_file(path, label or path)
    if not elf.is_native(view) or (file := elf.Elf(view)).type != elf.SHARED:
        raise InputError(view.label, "not a shared library for x86-64")
    if not file.of_type(elf.SHT_DYNSYM):
        raise InputError(view.label, "its section table is gone; use a copy that still has one")
    if file.named(".interp") and not read_dependencies(view).soname:
        raise InputError(view.label, "a program, not a shared library")
    return file


def read_dynamic_symbols(file: elf.Elf, prefix: str = "") -> DynamicSymbols:
    """Read the global dynamic symbols whose names start with `prefix`."""
    own, required = read_versions(file.view)
    versions = own | required
    table = b"".join(file.content(section).read() for section in file.of_type(_SHT_VERSYM))
    defined, names, weak, needed = {}, set(), set(), []
    for section in file.of_type(elf.SHT_DYNSYM)[:1]:
        for index, row in enumerate(read_table(file, section)):
            if not row.name or row.binding == STB_LOCAL or not row.name.startswith(prefix):
                continue
            number = int.from_bytes(table[2 * index : 2 * index + 2], "little")
            symbol = Reference(row.name, versions.get(number & ~_NOT_DEFAULT, ""))
            if not row.section:
                needed.append(symbol)
            elif row.section != elf.SHN_ABS or row.name not in own.values():  # skip version names
                defined[symbol] = not number & _NOT_DEFAULT
                if defined[symbol] or number == _NOT_DEFAULT | FIRST_NAMED_VERSION:
                    names.add(row.name)
                if row.binding in (STB_WEAK, STB_GNU_UNIQUE):
                    weak.add(row.name)
    return DynamicSymbols(
        defined,
        frozenset(names),
        frozenset(weak),
        tuple(sorted(needed)),
        frozenset(own.values()),
        has_version_table=bool(table),
    )
