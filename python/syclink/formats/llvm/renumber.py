"""Renumbers the names of a module's types and local symbols, in the module's order.

LLVM makes a repeated name unique with a suffix `.N`, counted through the whole source. Images show
these names, so a unit's bytes would otherwise change with edits to code outside the unit.
"""

import os
from collections.abc import Callable, Iterable

from syclink.formats.llvm import module as layout
from syclink.formats.llvm.bitstream import Record
from syclink.formats.llvm.module import GlobalRecord, Module
from syclink.formats.symbol_names import without_numbers


def _namer(taken: Iterable[str] = ()) -> Callable[[str], str]:
    """Return a function that gives each name the next number that is free for its stem."""
    used, counts = set(taken), dict[str, int]()

    def rename(name: str) -> str:
        name = stem = without_numbers(name)
        while name in used:
            counts[stem] = counts.get(stem, 0) + 1
            name = f"{stem}.{counts[stem]}"
        used.add(name)
        return name

    return rename


def renumbered_types(module: Module) -> list[Record]:
    """Return the records of the table of types, with new names."""
    rename = _namer()
    return [
        (code, list(os.fsencode(rename(os.fsdecode(bytes(operands))))))
        if code == layout.TYPE_NAME
        else (code, operands)
        for code, operands in module.contents(layout.TYPES)
    ]


def renumbered_symbols(
    module: Module, symbols: list[GlobalRecord]
) -> tuple[list[GlobalRecord], bytes]:
    """Rename the local symbols. Return all symbols, and a string table with the new names."""
    is_local = [s.linkage in layout.LOCAL and s.operands[layout.NAME_SIZE] for s in symbols]
    rename = _namer(each.name for each, local in zip(symbols, is_local, strict=True) if not local)
    strings, renamed = bytearray(module.strings), []
    for symbol, local in zip(symbols, is_local, strict=True):
        if local and (name := rename(symbol.name)) != symbol.name:
            span = [len(strings), len(os.fsencode(name))]
            strings += os.fsencode(name)
            symbol = symbol._replace(name=name, operands=span + symbol.operands[len(span) :])
        renamed.append(symbol)
    return renamed, bytes(strings)
