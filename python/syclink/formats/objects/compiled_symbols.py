"""Reads `.tgtsym`, in which the compiler lists the definitions of an object's device code.

Linkers concatenate the section, so a linked file lists the definitions of all its objects.
"""

import os

from syclink.formats.symbol_names import is_kernel_name


def definitions(listing: bytes) -> frozenset[str]:
    """Return the symbols that the SYCL device code defines, for any target."""
    records = (record.partition(".") for record in os.fsdecode(listing).split("\0"))
    return frozenset(name for bundle_id, _, name in records if bundle_id.startswith("sycl-"))


def kernels(listing: bytes) -> frozenset[str]:
    """Return the kernels that the host code can launch."""
    return frozenset(filter(is_kernel_name, definitions(listing)))
