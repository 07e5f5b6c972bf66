"""Reads the symbols that a device library, or a unit linked against one, defines and needs."""

import functools
from typing import NamedTuple

from syclink import summary
from syclink.formats.files import View

NOT_STATE = ("__cudart_", "__MsanLaunchInfo", "__TsanLaunchInfo", "SPIR_AssertHappenedMem")
"""Library variables that do not force the kernels that use them into one image.

The `__cudart_` tables are constant, though libdevice does not mark them so. The runtime sets a
sanitizer's variable before each launch. The last is written by a failed `assert` and read only by
the runtime's own kernel, and a source with that is never cut.
"""


class LinkSymbols(NamedTuple):
    """The non-local symbols that a bitcode module defines and needs."""

    defined: frozenset[str]
    wanted: frozenset[str]
    has_lists: bool
    """Whether it has a list such as `llvm.used`, whose members are linked even if unreferenced."""
    has_variables: bool
    """Whether it has a variable that can carry a value from one kernel to the next."""


def _outlives_kernel(variable_flags: int) -> bool:
    is_constant, address_space = variable_flags & 1, variable_flags >> 2
    return not is_constant and address_space != summary.WORK_GROUP_MEMORY


def read_symbols(bitcode: bytes) -> LinkSymbols:
    """Read a module's symbols. Raise InputError if it is damaged, or too old."""
    from syclink.formats.llvm import bitstream, module

    with bitstream.reading(View.of_bytes(bitcode, "a device library")):
        symbols = module.Module(bitcode).symbols.values()
    return LinkSymbols(
        frozenset(s.name for s in symbols if s.defined and s.linkage not in module.LOCAL),
        frozenset(s.name for s in symbols if not s.defined or s.linkage == summary.BORROWED),
        any(s.linkage == summary.PINNED for s in symbols),
        any(
            s.code == module.VARIABLE
            and s.defined
            and not s.name.startswith(NOT_STATE)
            and _outlives_kernel(s.operands[module.VARIABLE_FLAGS])
            for s in symbols
        ),
    )


library_symbols = functools.lru_cache(maxsize=32)(read_symbols)
"""Reads a library's symbols, memoized because the planner and the units both need them."""
