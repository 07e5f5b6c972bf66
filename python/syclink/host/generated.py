"""Writes the small objects that we add to a host link: the guards and the stored sections."""

import os
from collections.abc import Sequence

from syclink.formats import elf
from syclink.formats.elf.writer import NewSection, write_object
from syclink.formats.objects import markers
from syclink.formats.stored import link_mark
from syclink.targets.target import SPIR64


def guard_object(guards: Sequence[str]) -> bytes:
    """Return an object that makes loading fail unless these guard symbols are defined.

    It uses data references, because calls bind lazily, in a section that --gc-sections keeps.
    """
    flags = elf.SHF_ALLOC | elf.SHF_WRITE | elf.SHF_RETAIN
    return write_object([NewSection(markers.GUARDS, flags, points_to=guards)])


def interface_object(content: bytes, guards: Sequence[str]) -> bytes:
    """Return an object that contains a device interface and defines its guard symbols.

    The section is allocated and retained, because only such a section survives every kind of strip.
    """
    flags = elf.SHF_ALLOC | elf.SHF_RETAIN
    return write_object([NewSection(markers.INTERFACE, flags, content, defines=guards)])


def record_object(content: bytes) -> bytes:
    """Return an object that contains a kernel record."""
    return write_object([NewSection(markers.KERNELS, elf.SHF_ALLOC | elf.SHF_RETAIN, content)])


def listing_object(kernels: Sequence[str]) -> bytes:
    """Return an object that adds kernels to `.tgtsym`, in the compiler's form."""
    listing = "".join(f"sycl-{SPIR64.triple}.{name}\0" for name in kernels)
    return write_object([NewSection(markers.COMPILED_SYMBOLS, 0, os.fsencode(listing))])


def mark_object(images: int) -> bytes:
    """Return an object with the link mark, which records how many images the link made."""
    flags = elf.SHF_ALLOC | elf.SHF_RETAIN
    return write_object([NewSection(markers.LINK_MARK, flags, link_mark.encode(images))])
