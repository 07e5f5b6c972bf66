"""Makes the sections that we add to a host link: the guards and the stored formats."""

import os
from collections.abc import Sequence

from syclink.formats import elf
from syclink.formats.elf.writer import NewSection
from syclink.formats.objects import markers
from syclink.targets.target import SPIR64


def guard_section(guards: Sequence[str]) -> NewSection:
    """Return a section that makes loading fail unless these guard symbols are defined.

    It uses data references, because calls bind lazily, and --gc-sections keeps it.
    """
    flags = elf.SHF_ALLOC | elf.SHF_WRITE | elf.SHF_RETAIN
    return NewSection(markers.GUARDS, flags, points_to=guards)


def stored_section(name: str, content: bytes, defines: Sequence[str] = ()) -> NewSection:
    """Return a section for a stored format. Only an allocated and retained one survives strip."""
    return NewSection(name, elf.SHF_ALLOC | elf.SHF_RETAIN, content, defines)


def listing_section(kernels: Sequence[str]) -> NewSection:
    """Return a section that adds kernels to `.tgtsym`, in the compiler's form."""
    listing = "".join(f"sycl-{SPIR64.triple}.{name}\0" for name in kernels)
    return NewSection(markers.COMPILED_SYMBOLS, 0, os.fsencode(listing))
