"""Reads the outline of a bitcode module: its own records, and where its blocks are.

Since LLVM 5, new fields have only been appended to these records.
"""

import os
from typing import NamedTuple

from syclink.formats.llvm.bitstream import BLOCK, Block, DamageError, Record, Stream

# Blocks.
MODULE, ATTRIBUTE_LISTS, ATTRIBUTE_GROUPS, CONSTANTS, FUNCTION_BODY = range(8, 13)
VALUE_NAMES, METADATA, ATTACHMENTS, TYPES, USE_LISTS = range(14, 19)
SUMMARY, BUNDLE_TAGS, METADATA_KINDS, STRINGS, FULL_SUMMARY, SYMBOL_TABLE, SCOPES = range(20, 27)

# The module's records.
VERSION, TRIPLE, LAYOUT, ASSEMBLY, SECTION_NAME = range(1, 6)
VARIABLE, FUNCTION = 7, 8
COLLECTOR_NAME, COMDAT, NAMES_OFFSET, ALIAS, IFUNC, SOURCE_NAME, HASH = range(11, 18)
GUID_LISTS = (20, 21)
"""A hash of each symbol's name, for ThinLTO. LLVM 23 gives it code 20, and icpx 2026.2 code 21."""

# Operands that variables, functions and aliases have at the same index.
NAME, NAME_SIZE, TYPE, LINKAGE = 0, 1, 2, 5
VARIABLE_FLAGS, INITIALIZER, EXTERNALLY_INITIALIZED = 3, 4, 11
CONVENTION, IS_DECLARATION = 3, 4
ALIAS_SPACE, ALIASEE = 3, 4
FUNCTION_SPACE = 18
FUNCTION_CONSTANTS = (12, 15, 16)
"""Prologue, prefix and personality: a value's ID plus one, or zero."""

SET_TYPE = 1
"""The only record in a constants block that does not define a value."""

STRING_CONSTANTS = (8, 9)

FUNCTION_TYPE, POINTER_TYPE = 21, 25
_TYPE_COUNT, TYPE_NAME = 1, 19

LINKAGES = {
    0: "external",
    2: "appending",
    3: "internal",
    7: "extern_weak",
    8: "common",
    9: "private",
    12: "available_externally",
    16: "weak",
    17: "weak_odr",
    18: "linkonce",
    19: "linkonce_odr",
}
LOCAL = ("internal", "private")
UNNAMED = "<unnamed>"
"""The prefix of the names that we generate for unnamed symbols."""


class Fields(NamedTuple):
    """The index of each operand in one kind of symbol's record, or 0 if that kind lacks it."""

    visibility: int
    storage_class: int
    unnamed_addr: int
    dso_local: int
    partition: int
    comdat: int = 0
    attributes: int = 0
    section: int = 0


FIELDS = {
    VARIABLE: Fields(8, 12, 10, 15, 16, comdat=13, attributes=14, section=7),
    FUNCTION: Fields(9, 13, 11, 17, 19, comdat=14, attributes=6, section=8),
    ALIAS: Fields(6, 7, 9, 10, 11),
}


class GlobalRecord(NamedTuple):
    name: str
    code: int
    operands: list[int]
    """The record's operands, padded with zeros (the defaults) to cover all its Fields."""
    position: int
    """Its index among the module's records."""
    body: Block | None

    @property
    def linkage(self) -> str:
        if linkage := LINKAGES.get(self.operands[LINKAGE]):
            return linkage
        # LLVM reads an unknown linkage as external. A comdat shows that duplicates are allowed.
        comdat = FIELDS[self.code].comdat
        return "weak" if comdat and self.operands[comdat] else "external"

    @property
    def defined(self) -> bool:
        if self.code == VARIABLE:
            return bool(self.operands[INITIALIZER])
        return self.code == ALIAS or self.body is not None


class Type(NamedTuple):
    code: int
    operands: list[int]
    name: list[int]


class Module:
    """Holds a module's records and symbols. Use it inside `bitstream.reading`."""

    def __init__(self, data: bytes) -> None:
        self.stream = Stream(data)
        self.top = self.stream.blocks()
        modules = [block for block in self.top if block.id == MODULE]
        strings = [block for block in self.top if block.id == STRINGS]
        if len(modules) != 1 or len(strings) != 1:
            raise DamageError("its bitcode is not one module with its names")
        self.records = self.stream.records(modules[0])
        if (VERSION, [2]) not in self.records:
            raise DamageError("its bitcode has an unknown version")
        start, size = self.stream.records(strings[0])[0][1]
        self.strings = data[start : start + size]
        self.symbols: dict[int, GlobalRecord] = {}
        """Maps value IDs to symbols, in order."""
        self._read_symbols()
        self._name_the_unnamed()
        self.aliasees = self._follow_aliases()
        """Maps each direct alias to the function or variable that it names, by value ID."""
        aliases = sum(symbol.code == ALIAS for symbol in self.symbols.values())
        self.has_alias_of_expression = aliases > len(self.aliasees)

    def blocks(self, identifier: int) -> list[Block]:
        found = (operands for code, operands in self.records if code == BLOCK)
        return [Block(*fields) for fields in found if fields[0] == identifier]

    def contents(self, identifier: int) -> list[Record]:
        """Return the records of the module's blocks of one kind."""
        return [each for block in self.blocks(identifier) for each in self.stream.records(block)]

    def types(self) -> list[Type]:
        """Return the types, by type ID."""
        types = []
        name: list[int] = []
        declared = [0]
        for code, operands in self.contents(TYPES):
            if code == TYPE_NAME:
                name = operands
            elif code == _TYPE_COUNT:
                declared = operands
            else:
                types.append(Type(code, operands, name))
                name = []
        if declared != [len(types)]:
            raise DamageError("its bitcode does not have the types that it declares")
        return types

    def _read_symbols(self) -> None:
        bodies = self.blocks(FUNCTION_BODY)[::-1]
        uncounted: list[Block] = []
        value, unclaimed = 0, len(self.strings)
        for position, (code, operands) in enumerate(self.records):
            if code == BLOCK and operands[0] == CONSTANTS:
                uncounted.append(Block(*operands))
            elif code == IFUNC:
                raise DamageError("its bitcode has an ifunc, which no device supports")
            elif code in FIELDS:
                while uncounted:  # constants come last, unless they stand in for aliases
                    constants = self.stream.records(uncounted.pop())
                    value += sum(kind not in (SET_TYPE, BLOCK) for kind, _ in constants)
                start, size = operands[NAME], operands[NAME_SIZE]
                unclaimed -= size
                if unclaimed < 0 or start + size > len(self.strings):
                    raise DamageError("a name lies outside its bitcode's strings")
                operands += [0] * (FIELDS[code].partition + 2 - len(operands))
                body = bodies.pop() if code == FUNCTION and not operands[IS_DECLARATION] else None
                name = os.fsdecode(self.strings[start : start + size])
                self.symbols[value] = GlobalRecord(name, code, operands, position, body)
                value += 1
        if bodies:
            raise DamageError("its bitcode has a body that belongs to no function")

    def _name_the_unnamed(self) -> None:
        """Make up a name for each symbol that lacks one."""
        taken = {symbol.name for symbol in self.symbols.values() if symbol.name}
        unnamed = [value for value, symbol in self.symbols.items() if not symbol.name]
        if len(taken) + len(unnamed) != len(self.symbols):
            raise DamageError("two symbols in its bitcode have one name")
        for number, value in enumerate(unnamed):
            name = f"{UNNAMED}.{number}"
            while name in taken:
                name += "'"
            self.symbols[value] = self.symbols[value]._replace(name=name)

    def _follow_aliases(self) -> dict[int, int]:
        aliases = {v: s.operands[ALIASEE] for v, s in self.symbols.items() if s.code == ALIAS}
        ends: dict[int, int] = {}
        for value in aliases:
            path = set()
            while value in aliases and value not in ends:
                if value in path:
                    raise DamageError("an alias names itself")
                path.add(value)
                value = aliases[value]
            ends.update(dict.fromkeys(path, ends.get(value, value)))
        return {value: ends[value] for value in aliases if ends[value] in self.symbols}
