"""What one kernel's machine code takes of its device."""

from typing import NamedTuple


class Resources(NamedTuple):
    """A kernel's figures, in its backend's own terms. None where the image does not say."""

    bytes: int | None = None
    """Of machine code."""
    registers: int | None = None
    spill_bytes: int | None = None
    local_bytes: int | None = None
    """Work-group memory whose size is fixed in the code: shared memory, LDS or SLM."""
    private_bytes: int | None = None
    """The stack, spills included."""


def whole_number(value: object) -> int:
    """Return a figure from an image's metadata. Raises TypeError if it is anything else."""
    if type(value) is not int or not 0 <= value < 1 << 64:
        raise TypeError
    return value
