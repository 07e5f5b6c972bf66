"""Reads NVIDIA's fat binaries: PTX and machine code for one or more architectures."""

from typing import NamedTuple

from syclink.errors import InputError
from syclink.formats import compression
from syclink.formats.files import View

MAGIC = b"\x50\xed\x55\xba"
PTX, CUBIN = 1, 2
_MEMBER_HEADER_SIZE = 64  # at least
_LZ4, _ZSTD = 0x2000, 0x8000
_SUFFIXES = {0x100000: "a", 0x200000: "f"}


class Member(NamedTuple):
    arch: str
    """The architecture, such as sm_80, sm_90a or sm_100f."""
    kind: int
    """PTX, CUBIN, or the number of a kind that SYCL does not use."""
    flags: int
    stored: View
    size: int
    """The decompressed size, if the member is compressed."""

    def content(self) -> bytes:
        """Return the member's bytes, decompressed. PTX comes without the zeros that end it."""
        if self.flags & _ZSTD:
            data = compression.unzstd(self.stored)
        elif self.flags & _LZ4:
            data = compression.unlz4(self.stored, self.size)
        else:
            data = self.stored.read()
        return data.rstrip(b"\0") if self.kind == PTX else data


def members(view: View) -> list[Member]:
    """List the members in the order stored, without decompressing them."""
    if not view.startswith(MAGIC):
        raise view.damaged("a fat binary has no header")
    if (version := view.number(4, 2)) != 1:
        raise InputError(view.label, f"fat binary version {version} is not supported")
    rest = view.part(view.number(6, 2), view.number(8, 8))
    found = []
    while rest.size:
        header_size, size, flags = rest.number(4, 4), rest.number(8, 8), rest.number(40, 8)
        if header_size < _MEMBER_HEADER_SIZE:
            raise view.damaged("a member of a fat binary has no header")
        stored = rest.part(header_size, size)
        if flags & (_LZ4 | _ZSTD):
            stored = stored.part(0, rest.number(16, 4))  # without its padding
        suffix = next((letter for flag, letter in _SUFFIXES.items() if flags & flag), "")
        arch = f"sm_{rest.number(28, 4)}{suffix}"
        found.append(Member(arch, rest.number(0, 2), flags, stored, rest.number(56, 8)))
        rest = rest.part(header_size + size, rest.size - header_size - size)
    return found
