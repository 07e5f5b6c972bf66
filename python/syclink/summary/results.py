"""Compares the results of kernels' trial runs, which `trial_run.py` makes."""

import zlib

from syclink.formats.stored.kernel_print import Results

ARGUMENTS = 1 << 62
"""The address of a kernel's arguments."""


def initial_word(address: int) -> int:
    """Return the made-up content of four bytes of memory. This must never change."""
    word = zlib.crc32(address.to_bytes(8, "little")) % 4093 + 2
    return 4 * word if address >= ARGUMENTS else word  # a pointer argument must be aligned


def differ(one: Results, other: Results) -> bool:
    """Say whether two trial runs left different values in memory."""
    for address in one.keys() | other.keys():
        ours, theirs = (each.get(address, initial_word(int(address, 16))) for each in (one, other))
        if isinstance(ours, list) and isinstance(theirs, list):
            if ours[1] < theirs[0] or theirs[1] < ours[0]:
                return True
        elif isinstance(ours, int) and isinstance(theirs, int) and ours != theirs:
            return True
    return False
