"""Defines the record of a kernel's resource usage."""

from typing import NamedTuple


class Resources(NamedTuple):
    """A kernel's resource usage, as its backend counts it. A field is None if not recorded."""

    bytes: int | None = None
    """The size of the kernel's machine code."""
    registers: int | None = None
    spill_bytes: int | None = None
    local_bytes: int | None = None
    """The size of the statically allocated work-group memory: shared memory, LDS or SLM."""
    private_bytes: int | None = None
    """The size of the stack, including spills."""


def whole_number(value: object) -> int:
    """Return a figure from an image's metadata. Raises TypeError if it is anything else."""
    if type(value) is not int or not 0 <= value < 1 << 64:
        raise TypeError
    return value
