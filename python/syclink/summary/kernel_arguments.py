"""Reads which arguments the host passes to a kernel, and which of them the compiler kept."""

from typing import NamedTuple

from syclink.formats.llvm import module as layout
from syclink.formats.llvm.module import FIELDS, FUNCTION, GlobalRecord
from syclink.summary.instructions import Code
from syclink.summary.metadata import Metadata
from syclink.summary.pool import Pool

_OMITTED = "sycl_kernel_omit_args"
_NULL_CONSTANT = "constant 2 "


class Argument(NamedTuple):
    position: int
    """Its index among all that the host passes."""
    type_id: int
    is_by_address: bool
    """Whether it is a structure, of which the kernel gets the address."""


def read_arguments(
    kernel: GlobalRecord, code: Code, pool: Pool, metadata: Metadata
) -> tuple[list[Argument], int]:
    """Return the kernel's own arguments, and how many the host passes."""
    types = pool.types[kernel.operands[layout.TYPE]].operands[2:]
    groups = pool.lists[kernel.operands[FIELDS[FUNCTION].attributes]]
    structures = {group.subject - 1: group.types[0] for group in groups if group.types}
    is_kept = [True] * len(types)
    for name, _, node in metadata.attachments(code.attached):
        if name == _OMITTED:
            flags = (metadata.describe(each).children for each in metadata.children(node))
            is_kept = [any(pool.describe(v).label == _NULL_CONSTANT for v in f) for f in flags]
    positions = (position for position, kept in enumerate(is_kept) if kept)
    return [
        Argument(position, structures.get(index, type_id), index in structures)
        for position, (index, type_id) in zip(positions, enumerate(types), strict=False)
    ], len(is_kept)
