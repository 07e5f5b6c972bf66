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
    """Such as sm_80, sm_90a or sm_100f."""
    kind: int
    """PTX, CUBIN, or the number of a kind that SYCL does not use."""
    flags: int
    stored: View

    def content(self) -> bytes:
        """Return the member's bytes, decompressed. PTX comes without the zeros that end it."""
        if self.flags & _ZSTD:
            data = compression.unzstd(self.stored)
        else:
            data = _unlz4(self.stored) if self.flags & _LZ4 else self.stored.read()
        return data.rstrip(b"\0") if self.kind == PTX else data


def members(view: View) -> list[Member]:
    """List the members in the order stored. None is decompressed yet."""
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
            stored = stored.part(0, rest.number(16, 4))  # less its padding
        suffix = next((letter for flag, letter in _SUFFIXES.items() if flags & flag), "")
        found.append(Member(f"sm_{rest.number(28, 4)}{suffix}", rest.number(0, 2), flags, stored))
        rest = rest.part(header_size + size, rest.size - header_size - size)
    return found


def _unlz4(view: View) -> bytes:
    """Decompress one LZ4 block: runs of literals, each followed by a copy of earlier output."""
    data, output, position = view.read(), bytearray(), 0
    allowed = compression.largest_allowed(view.size)

    def take(count: int) -> bytes:
        nonlocal position
        position += count
        if position > len(data):
            raise view.damaged("its compressed data ends early")
        return data[position - count : position]

    def length(nibble: int) -> int:
        total, more = nibble, nibble == 15
        while more:
            (byte,) = take(1)
            total, more = total + byte, byte == 255
        return total

    while True:
        (token,) = take(1)
        output += take(length(token >> 4))
        if position == len(data):
            return bytes(output)
        distance = int.from_bytes(take(2), "little")
        size = length(token & 15) + 4
        if not 0 < distance <= len(output):
            raise view.damaged("its compressed data points before its start")
        if len(output) + size > allowed:
            raise compression.too_large(view.label, allowed)
        start = len(output) - distance
        # A copy that overlaps its own output repeats.
        output += (output[start : start + size] * (size // distance + 1))[:size]
