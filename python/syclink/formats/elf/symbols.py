"""Reads the symbols and the dynamic dependencies of host code."""

import contextlib
import io
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from syclink.formats import elf
from syclink.formats.files import View

_INTERNAL, _HIDDEN = 1, 2


class Symbols(NamedTuple):
    """The names that a file defines, and those that it needs."""

    defined: frozenset[str]
    undefined: frozenset[str]
    weak: frozenset[str]
    """Those of either kind that are weak."""
    hidden: frozenset[str]
    """Those of either kind that have hidden visibility."""


class Dependencies(NamedTuple):
    """What a linked file's dynamic section says of the libraries that it loads."""

    soname: str
    needed: list[str]
    run_path: list[str]


def read_symbols(view: View, *, dynamic: bool) -> Symbols:
    """Read the dynamic symbols, or those of the full table. pyelftools is too slow for a link."""
    file = elf.Elf(view)
    found: tuple[set[str], ...] = (set(), set(), set(), set())
    defined, undefined, weak, hidden = found
    # A link turns hidden symbols into local ones, so those count in its output.
    skips_locals = dynamic or file.type == elf.RELOCATABLE
    for section in file.of_type(elf.SHT_DYNSYM if dynamic else elf.SHT_SYMTAB):
        rows, names = file.content(section), file.content(file.section(section.link)).read()
        whole_rows = rows.read(0, rows.size - rows.size % elf.SYMBOL.size)
        for start, info, other, home, _, _ in elf.SYMBOL.iter_unpack(whole_rows):
            if not start or (skips_locals and not info >> 4):
                continue
            # The full table of a linked file has each version after an @.
            name = os.fsdecode(names[start : names.find(0, start)]).partition("@")[0]
            (defined if home else undefined).add(name)
            if info >> 4 == elf.STB_WEAK:
                weak.add(name)
            if other & 3 in (_INTERNAL, _HIDDEN):
                hidden.add(name)
    return Symbols(*map(frozenset, found))


@contextlib.contextmanager
def _opened(view: View) -> Iterator[Any]:
    from elftools.elf.elffile import ELFFile

    whole_file = view.path and view.size == len(view.buffer)
    with open(view.path, "rb") if whole_file else io.BytesIO(view.read()) as stream:
        try:
            yield ELFFile(stream)
        except Exception as error:  # pyelftools lets errors of many kinds out of a damaged file
            raise view.damaged(str(error) or type(error).__name__) from None


def read_dependencies(view: View) -> Dependencies:
    soname, needed, run_path = "", [], []
    with _opened(view) as file:
        for section in file.iter_sections("SHT_DYNAMIC"):
            for tag in section.iter_tags():
                if tag["d_tag"] == "DT_NEEDED":
                    needed.append(tag.needed)
                elif tag["d_tag"] == "DT_SONAME":
                    soname = tag.soname
                elif tag["d_tag"] in ("DT_RPATH", "DT_RUNPATH"):
                    run_path += getattr(tag, tag["d_tag"][3:].lower()).split(":")
    return Dependencies(soname, needed, run_path)
