"""Reads what a backend's output defines and leaves undefined, and checks that it is whole."""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from syclink import patterns
from syclink.formats import elf
from syclink.formats.elf.symbols import STB_WEAK, all_symbols
from syclink.formats.files import View
from syclink.formats.images import cpu_image, fatbin, patch_tokens, spirv
from syclink.formats.images.table import Image
from syclink.formats.llvm import bitstream, module
from syclink.formats.objects import archive, bundles, markers

_SHT_REL = 9
_PTX_START = patterns.deferred(rb"(?:\s|//[^\n]*\n)*\.version")
_PTX_SYMBOL = patterns.deferred(
    r"(?:\.entry|\n(?:\.\w+ )?\.(?:global|const) \.align \d+ \.\w+)\s+([\w$]+)"
)
"""Matches a kernel, or a variable of the module."""
_HOST_NAME = patterns.deferred(rb"^ +host_name: +'?([^'\s]+)", re.MULTILINE)
"""Matches a row of a zebin's table of the variables that the host may access."""


class ImageSymbols(NamedTuple):
    """The symbols of an image, which may hold code for several architectures."""

    defined: frozenset[str] | None = None
    """The names that every architecture defines, or None if the format is unknown to us."""
    undefined: frozenset[str] = frozenset()
    """The names that any architecture needs. Weak references are left out where they are marked.

    SPIR-V has no such mark, so in it, and in code compiled from it, they count as ordinary ones.
    """
    variable_ids: frozenset[str] | None = None
    """The unique IDs of the device globals that every architecture has. Only zebin lists them."""


def image_symbols(image: Image) -> ImageSymbols:
    """Read an image. Raise InputError unless it is whole, and has the kernels that it lists."""
    found = read_code(image.code())
    if found.defined is not None and (missing := set(image.kernels) - found.defined):
        raise image.stored.damaged(f"an image lists the kernel {min(missing)}, but lacks its code")
    return found


def lost_variables(image: Image, symbols: ImageSymbols) -> set[str]:
    """Return the unique IDs of the device globals that an image lists, but its backend dropped.

    Before it launches a kernel, the runtime writes to each listed one that has no image scope.
    """
    written = {name for name, has_scope in image.variables.items() if not has_scope}
    if symbols.variable_ids is not None:
        return written - symbols.variable_ids
    named = image.variable_symbols.items() if symbols.defined is not None else ()
    return {n for n, symbol in named if n in written and symbol not in (symbols.defined or ())}


def read_code(code: View) -> ImageSymbols:
    """Read the output of any step of a device link. Raise InputError if it is cut short."""
    if code.startswith(markers.SPIRV_MAGIC):
        return _known(*spirv.read_symbols(code))
    if code.startswith(elf.MAGIC_64):
        return _read_elf(elf.Elf(code))
    if code.startswith(fatbin.MAGIC):
        members = (each for each in fatbin.members(code) if each.kind in (fatbin.PTX, fatbin.CUBIN))
        return _combined(code, [View.of_bytes(each.content(), code.label) for each in members])
    if code.startswith(markers.BINARY_BUNDLE_MAGICS):
        entries = bundles.binary_bundle(code)
        return _combined(code, [part for name, part in entries if not name.startswith("host")])
    if code.startswith(archive.MAGICS):
        # ocloc's archive has a member for each device, some padding, and the original SPIR-V.
        entries = archive.members(code)
        return _combined(code, [p for n, p in entries if not n.startswith(("pad", "generic_ir"))])
    if code.startswith(markers.BITCODE_MAGIC):
        with bitstream.reading(code):
            blocks = {block.id for block in bitstream.Stream(code.read()).blocks()}
        if not {module.MODULE, module.STRINGS} <= blocks:
            raise code.damaged("its bitcode is cut short")
    elif _PTX_START.match(text := code.read()):
        if text.count(b"{") > text.count(b"}") and not text.rstrip().endswith(b"}"):
            raise code.damaged("its PTX is cut short")
        return _known(set(_PTX_SYMBOL.findall(text.decode("latin-1"))), set())
    elif not text.strip(b"\0"):
        raise code.damaged("its device code is empty")
    return ImageSymbols()


def _known(defined: set[str], undefined: set[str]) -> ImageSymbols:
    return ImageSymbols(frozenset(defined), frozenset(undefined))


def _combined(container: View, parts: list[View]) -> ImageSymbols:
    if not parts:
        raise container.damaged("its device code is empty")
    containers = (fatbin.MAGIC, *markers.BINARY_BUNDLE_MAGICS, *archive.MAGICS)
    found = [read_code(part) for part in parts if not part.startswith(containers)]
    undefined = frozenset[str]().union(*(each.undefined for each in found))
    defined = _in_all(each.defined for each in found)
    return ImageSymbols(defined, undefined, _in_all(each.variable_ids for each in found))


def _in_all(sets: Iterable[frozenset[str] | None]) -> frozenset[str] | None:
    known = [each for each in sets if each is not None]
    return frozenset.intersection(*known) if known else None


def _read_elf(file: elf.Elf) -> ImageSymbols:
    file.require_whole()
    if file.type == cpu_image.OPENCL_EXECUTABLE:
        for section in file.named(patch_tokens.SECTION):
            return _known(*patch_tokens.read_symbols(file.content(section)))
        if not (objects := file.named(cpu_image.OBJECT_SECTION)):
            return _known(set(), set())
        file = elf.Elf(file.content(objects[0]))
        file.require_whole()
    used: set[int] = set()
    for kind, row_words in ((_SHT_REL, 4), (elf.SHT_RELA, 6)):
        # A symbol that only debug information refers to is not needed to run the code.
        for section in (each for each in file.of_type(kind) if "debug" not in each.name):
            rows = file.content(section)
            used.update(memoryview(rows.read(0, rows.size - rows.size % 4)).cast("I")[3::row_words])
    symbols = all_symbols(file, prefer_dynamic=file.type == elf.SHARED)
    needed = (symbols[index] for index in used if 0 < index < len(symbols))
    missing = (s for s in needed if s.name and not s.section and s.binding != STB_WEAK)
    local = all_symbols(file) if file.type == elf.SHARED else ()
    defined = {each.name for each in (*symbols, *local) if each.section}
    found = _known(defined, {each.name for each in missing})
    if metadata := file.read(".ze_info"):
        return found._replace(
            variable_ids=frozenset(map(os.fsdecode, _HOST_NAME.findall(metadata)))
        )
    return found
