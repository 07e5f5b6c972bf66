"""Classifies and demangles symbol names."""

import functools
import os
import re
from collections.abc import Callable

_LONGEST_DEMANGLED = 4096  # the demangler recurses, and can be made to run for minutes
_GLOBAL_FUNCTION = re.compile(r"_Z([1-9][0-9]{0,3})")
_WRAPPER = re.compile(
    r"sycl::_V1::detail::(?:__pf_kernel_wrapper<|RoundedRangeKernel\w*<[^>]*>, \d, )(.*?) ?>"
)


@functools.cache
def base_name(symbol: str) -> str:
    """Strip a global function's name of its mangling. Any other name is returned unchanged."""
    match = _GLOBAL_FUNCTION.match(symbol)
    return symbol[match.end() : match.end() + int(match[1])] if match else symbol


def is_reserved(symbol: str) -> bool:
    """Say whether a name belongs to the implementation rather than to a program."""
    return base_name(symbol).startswith(("__", "llvm.", "syclink."))


def is_kernel_name(symbol: str) -> bool:
    """Recognise a kernel by name: it is a type's mangled name, or has the free-function marker."""
    return symbol.startswith("_ZTS") or "__sycl_kernel_" in symbol


def is_service_kernel(symbol: str) -> bool:
    """Say whether a kernel is the runtime's own, which may read others' state in its image."""
    return "__sycl_service_kernel__" in symbol


@functools.cache
def _demangler() -> Callable[[bytes], bytes | None]:
    import ctypes

    function, free = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"], ctypes.CDLL(None).free
    function.restype = ctypes.c_void_p

    def call(name: bytes) -> bytes | None:
        address = function(name, None, None, None)
        text = ctypes.string_at(address) if address else None
        free(ctypes.c_void_p(address))
        return text

    return call


def demangle(symbol: str) -> str:
    """Return a symbol's name as the source has it. A kernel is named by its type."""
    if not symbol.startswith("_Z") or len(symbol) > _LONGEST_DEMANGLED:
        return symbol
    text = _demangler()(os.fsencode(symbol))
    return os.fsdecode(text).removeprefix("typeinfo name for ") if text else symbol


def wrapped_kernel(symbol: str) -> str:
    """Return a kernel's demangled name or, for a range-rounding wrapper, the wrapped kernel's."""
    name = demangle(symbol)
    wrapper = _WRAPPER.fullmatch(name)
    return wrapper[1] if wrapper else name
