"""Reads each kernel's resources from an AMD code object's metadata."""

from collections.abc import Iterator
from typing import Any

import msgpack

from syclink.formats import elf
from syclink.formats.elf.symbols import all_symbols
from syclink.formats.images.resources import Resources, whole_number

_METADATA = ("AMDGPU", 32)
_REGISTER_BYTES = 4  # for one work-item


def read_resources(file: elf.Elf) -> dict[str, Resources]:
    """Return each kernel's resources, as the backend's resource remarks report them."""
    sizes = {symbol.name: symbol.size for symbol in all_symbols(file)}
    try:
        return {k[".name"]: _resources(k, sizes.get(k[".name"])) for k in _kernels(file)}
    except (ValueError, KeyError, TypeError, AttributeError, msgpack.UnpackException):
        raise file.view.damaged("the metadata of an AMD image is garbled") from None


def _kernels(file: elf.Elf) -> Iterator[dict[str, Any]]:
    """Yield each kernel's record. A partitioned LTO link writes one note for each partition."""
    for note in file.notes(*_METADATA):
        yield from msgpack.unpackb(note.read()).get("amdhsa.kernels", ())


def _resources(kernel: dict[str, Any], size: int | None) -> Resources:
    spilled = kernel.get(".vgpr_spill_count")
    stack = whole_number(kernel[".private_segment_fixed_size"])
    return Resources(
        bytes=size,
        registers=whole_number(kernel[".vgpr_count"]),
        spill_bytes=None if spilled is None else _REGISTER_BYTES * whole_number(spilled),
        local_bytes=whole_number(kernel[".group_segment_fixed_size"]),
        private_bytes=None if kernel.get(".uses_dynamic_stack") else stack,
    )
