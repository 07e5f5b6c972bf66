"""The names of the compilers' own runtime libraries."""

from syclink.linkline.ld import C_LIBRARIES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_SYCL = "sycl"
_INTEL_SHARED = ("svml", "imf", "irng", "intlc")
_SYSTEM_SHARED = (*C_LIBRARIES, "gcc_s", "stdc++")

INTEL = frozenset((*_INTEL_SHARED, "irc", "irc_s"))
"""The `-l` names that icpx puts on every link, with or without SYCL."""
GCC_SUPPORT = frozenset(("gcc", "gcc_s", "gcc_eh"))
"""The `-l` names that every driver adds for itself."""
WITHOUT_DEVICE_CODE = frozenset(
    (
        *(_SYCL, "sycl-devicelib-host", *INTEL, *_SYSTEM_SHARED, *GCC_SUPPORT),
        *("gcc_s_asneeded", "atomic_asneeded", "gfortran", "quadmath"),
    )
)
"""The `-l` names that are never opened: they are large, common, and hold no user kernels."""

SYCL_LIBRARY = f"lib{_SYCL}.so"
SYCL_STEM = f"lib{_SYCL}"
"""The prefix of the file name of every variant of the SYCL runtime."""
LAUNCH_NAMES = (b"6detail10HostKernelI", b"6detail13HostKernelRefI")
"""Substrings of the symbols that the SYCL headers instantiate for each kernel launch."""
_OWN_FILES = tuple(f"lib{name}.so" for name in (_SYCL, *_INTEL_SHARED))
_SYSTEM_FILES = (*(f"lib{name}.so" for name in _SYSTEM_SHARED), "ld-linux-x86-64.so")


def named_by_driver(libraries: "Sequence[str]") -> frozenset[str]:
    """Pick from a link's `-l` names the parts of the SYCL runtime that need no second mention.

    icpx ends every link with them, from svml on. Naming them twice would slow the linker.
    """
    at = max((at for at, name in enumerate(libraries) if name == "svml"), default=len(libraries))
    return INTEL.intersection(libraries) | {"stdc++", "m", "dl"}.intersection(libraries[at:])


def is_compilers_or_systems(file_name: str) -> bool:
    """Say whether a shared library comes with the SYCL compiler or with the system."""
    return file_name.startswith((*_OWN_FILES, *_SYSTEM_FILES))


def compilers_libraries_in(string_table: bytes) -> list[str]:
    """List the compiler's shared libraries that a file's `.dynstr` names."""
    import re

    names = "|".join(map(re.escape, _OWN_FILES))
    found = re.findall(rf"(?<=\0)(?:{names})(?:\.\d+)?(?=\0)".encode(), string_table)
    return [name.decode() for name in found]
