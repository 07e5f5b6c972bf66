"""Lists the function objects that a file's host code launches as kernels.

The SYCL headers wrap each one in a `HostKernel`, whose table of virtual functions has a symbol.
Older headers put most into a `std::function` first, through a class whose type information has one.
"""

from syclink.formats import elf
from syclink.formats.elf.symbols import all_symbols
from syclink.formats.files import View

_STARTS = "_ZTVN4sycl3_V16detail10HostKernelI", "_ZTIZN4sycl3_V17handler15ResetHostKernelI"
_OF_ANY_FUNCTION = f"{_STARTS[0]}St8function"


def launched_types(view: View) -> frozenset[str]:
    """Return a name for each function object's type. A stripped or LTO file may show too few."""
    symbols = all_symbols(elf.Elf(view)) if elf.is_native(view) else ()
    names = (each.name for each in symbols if each.name.startswith(_STARTS))
    # A link-time optimizer adds a suffix to a local symbol.
    return frozenset(n.partition(".")[0] for n in names if not n.startswith(_OF_ANY_FUNCTION))
