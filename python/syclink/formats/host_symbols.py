"""Reads the symbols and the dynamic dependencies of host code."""

import contextlib
import io
from collections.abc import Iterator
from typing import Any, NamedTuple

from syclink.formats.files import View


class Symbols(NamedTuple):
    """The names that a file defines, and those that it needs."""

    defined: frozenset[str]
    undefined: frozenset[str]


class Dependencies(NamedTuple):
    """What a linked file's dynamic section says of the libraries that it loads."""

    soname: str
    needed: list[str]
    run_path: list[str]


@contextlib.contextmanager
def _opened(view: View) -> Iterator[Any]:
    from elftools.elf.elffile import ELFFile

    whole_file = view.path and view.size == len(view.buffer)
    with open(view.path, "rb") if whole_file else io.BytesIO(view.read()) as stream:
        try:
            yield ELFFile(stream)
        except Exception as error:  # pyelftools lets errors of many kinds out of a damaged file
            raise view.damaged(str(error) or type(error).__name__) from None


def read_symbols(view: View, *, dynamic: bool) -> Symbols:
    """Read the dynamic symbols, or those of the full symbol table."""
    defined: set[str] = set()
    undefined: set[str] = set()
    with _opened(view) as file:
        for table in file.iter_sections("SHT_DYNSYM" if dynamic else "SHT_SYMTAB"):
            is_object = file["e_type"] == "ET_REL"
            for symbol in table.iter_symbols():
                # A link turns hidden symbols into local ones, so those count in its output.
                if not is_object or symbol["st_info"]["bind"] != "STB_LOCAL":
                    (undefined if symbol["st_shndx"] == "SHN_UNDEF" else defined).add(symbol.name)
    return Symbols(frozenset(defined), frozenset(undefined))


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
