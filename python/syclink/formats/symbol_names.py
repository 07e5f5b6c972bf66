"""Classifies mangled symbol names. Nothing here runs a program."""

import functools
import os
from collections.abc import Callable, Iterable

from syclink import patterns
from syclink.cache.keys import key_of
from syclink.formats.files import View

_LONGEST_FOR_LIBRARY = 1024
_ID_MARK = "____Z"
_GLOBAL_FUNCTION = patterns.deferred(r"_Z([1-9][0-9]{0,3})")
_WRAPPER = patterns.deferred(
    r"sycl::_V1::detail::(?:__pf_kernel_wrapper<|RoundedRangeKernel\w*<[^>]*>, \d, )(.*?) ?>"
)
_MANGLED_WRAPPER = patterns.deferred(
    r"^_ZTSN4sycl3_V16detail\d+(?:__pf_kernel_wrapperI|RoundedRangeKernel\w+?(?:EEE|I[a-z])Li\dE)"
)
_ABBREVIATED = patterns.deferred(r"4itemILi\dELb\dE|2idILi\dE|4sycl|3_V1|6detail|S[0-9A-Z]*_|[NE]")
# A renamed kernel is a local entity of a function that is named by its source's unique prefix.
_RENAMED = patterns.deferred(r"_ZTSZ19(uid[0-9a-f]{16})vE")
# In a mangled name, these have digits that are not the length of an identifier.
_NUMBERED = r"[ST][0-9A-Z]*_|(?:A|Dv|DF|fp|Ut)\d*_|L(?:[a-z]|D[a-z]|S[0-9A-Z]*_)n?[0-9a-f]+E|[CD]\d"
_COUNTER = r"(?<=E)\d+(?=_(?!GLOBAL)|E(?![a-z]))"  # a lambda's number, or an enumerator's value
_TOKEN = patterns.deferred(
    rf"{_NUMBERED}|{_COUNTER}|(L?)([1-9]\d*)|Ul|(?<=L)_Z|D[Tt]|(?<=E)d\d*_|."
)
_OPENERS = ("I", "J", "N", "Z", "F", "L", "X", "Ul")
_ENUMERATOR = patterns.deferred(r"n?\d+E")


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


def is_file_local(kernel: str) -> bool:
    """Say whether a kernel's name stands for a different type in each source that has it.

    Such a name mentions a `static` function or variable, an unnamed namespace, or a lambda outside
    any function. In the bitcode the kernel has ordinary linkage, so only its name shows that.
    """
    if not kernel.startswith("_ZTS") or _RENAMED.match(kernel):
        return False
    at, opens_scope = len("_ZTS"), True
    opened: list[str] = []
    has_expression = False  # these open and close in ways that are not followed here
    while token := _TOKEN.match(kernel, at):
        at = token.end()
        if token[2]:
            name, at = kernel[at : at + int(token[2])], at + int(token[2])
            # `L` marks internal linkage, unless it starts a literal: an enumeration and a value.
            value = token[1] and kernel[token.start() - 1] != "Z" and _ENUMERATOR.match(kernel, at)
            if value:
                at = value.end()
            elif token[1] or name.startswith(("_GLOBAL__N", "$_")):
                return True
            opens_scope = not value
        elif token[0] == "Ul" and opens_scope:
            return True
        elif token[0] == "E":  # a lambda that follows is in a function only if this ends one
            opens_scope = bool(opened) and opened.pop() != "Z" and not has_expression
        else:
            opened += [token[0]] if token[0] in _OPENERS else []
            has_expression |= token[0] in ("X", "DT", "Dt") and not kernel.startswith("adL_Z", at)
            if token[0] == "_":  # the end of a lambda's own name
                opens_scope = opened[-1:] != ["N"] and not has_expression
            elif token[0] not in "NVKRO":  # these only qualify what follows
                opens_scope = token[0] != "M" and not token[0].startswith("d")
    return False


def renamed_kernel(kernel: str, prefix: str) -> str:
    """Make a file-local kernel's name unique. The rest keeps its numbering, so it demangles."""
    return f"_ZTSZ{len(prefix)}{prefix}vE{kernel.removeprefix('_ZTS')}"


def prefix_of_kernel(kernel: str) -> str:
    """Return the unique prefix that a kernel was renamed with, or ""."""
    match = _RENAMED.match(kernel)
    return match[1] if match else ""


def prefix_of_id(unique_id: str) -> str:
    """Return the unique prefix in a variable's ID, or "" if the variable is not private."""
    prefix, mark, _ = unique_id.partition(_ID_MARK)
    return prefix if mark and not unique_id.startswith("_Z") else ""


def shared_name(unique_id: str) -> str:
    """Return a symbol for a `static` device global, under which copies of it are merged."""
    return f"syclink_{key_of(unique_id)[:24]}"


def private_ids_in(file: View, prefixes: Iterable[str]) -> tuple[str, ...]:
    """Find the IDs with these prefixes in a linked file, whose host code and images spell them."""
    found = set()
    for start in (os.fsencode(prefix + _ID_MARK) for prefix in prefixes):
        at = file.find(start)
        while at >= 0:
            found.add(file.string(at))
            at = file.find(start, at + 1)
    return tuple(sorted(found))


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


def without_prefix(kernel: str) -> str:
    """Return the name that a kernel had before `renamed_kernel`."""
    return _RENAMED.sub("_ZTS", kernel, count=1)


def is_long(symbol: str) -> bool:
    """Say whether the C++ library refuses to demangle a name, since its demangler recurses."""
    return len(without_prefix(symbol)) > _LONGEST_FOR_LIBRARY


def demangle_short(symbol: str) -> str:
    """Demangle a name without running a program. A long name is returned unchanged."""
    if not symbol.startswith("_Z") or is_long(symbol):
        return symbol
    text = os.fsdecode(_demangler()(os.fsencode(without_prefix(symbol))) or b"")
    return text.removeprefix("typeinfo name for ") or symbol


def without_wrapper(name: str) -> str:
    """Strip a kernel's demangled name of the wrapper that rounds its range up, if it has one."""
    wrapper = _WRAPPER.fullmatch(name)
    return wrapper[1] if wrapper else name


def wrapped_kernels(kernels: Iterable[str]) -> dict[str, str]:
    """Map each range-rounding wrapper among these kernels to the kernel that it wraps.

    A wrapper's mangled name holds the kernel's, but with other back-references. So the two are
    compared without those, and without the SYCL names that a back-reference may stand for.
    """
    groups: dict[tuple[str, str], tuple[list[str], list[str]]] = {}
    for name in sorted(kernels):
        inner, is_wrapper = _MANGLED_WRAPPER.subn("_ZTS", without_prefix(name), count=1)
        outline = prefix_of_kernel(name), _ABBREVIATED.sub("", inner)
        groups.setdefault(outline, ([], []))[is_wrapper].append(name)
    pairs = (zip(wrappers, plain, strict=False) for plain, wrappers in groups.values())
    return dict(pair for each in pairs for pair in each)


def without_numbers(name: str) -> str:
    """Strip the `.N` with which LLVM makes a name unique, since unrelated edits change it."""
    first, *rest = name.split(".")
    return ".".join((first, *(word for word in rest if not word.isdigit())))
