"""Lists the function objects that a file's host code launches as kernels.

The SYCL headers wrap each one in a `HostKernel`, whose table of virtual functions has a symbol.
"""

from syclink.formats import elf
from syclink.formats.elf.symbols import all_symbols
from syclink.formats.files import View

_TABLE = "_ZTVN4sycl3_V16detail10HostKernelI"


def launched_types(view: View) -> frozenset[str]:
    """Return a name for each function object's type. A stripped or LTO file may show too few."""
    symbols = all_symbols(elf.Elf(view)) if elf.is_native(view) else ()
    # A link-time optimizer adds a suffix to a local symbol.
    return frozenset(e.name.partition(".")[0] for e in symbols if e.name.startswith(_TABLE))
