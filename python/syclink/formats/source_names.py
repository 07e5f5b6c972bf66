"""Spells symbols as the source has them, for people to read.

The result depends on whether c++filt is installed, so it must not decide a plan, key or record.
"""

import functools
import re

from syclink import process
from syclink.formats.symbol_names import demangle_short, is_long, without_prefix, without_wrapper

_LONGEST_DEMANGLED, _DEMANGLING_SECONDS = 1 << 16, 2


@functools.cache
def demangle(symbol: str) -> str:
    """Return a symbol's name as the source has it. A kernel is named by its type."""
    if not symbol.startswith("_Z") or not is_long(symbol):
        return demangle_short(symbol)
    name, tool = without_prefix(symbol), process.find_program("c++filt")
    if not tool or len(symbol) > _LONGEST_DEMANGLED or not name.isascii() or "\0" in name:
        return symbol
    result = process.capture([tool, "--no-recurse-limit", name], seconds=_DEMANGLING_SECONDS)
    text = "" if result.status else result.output.strip()
    return text.removeprefix("typeinfo name for ") if text not in ("", name) else symbol


def symbol_as_json(symbol: str) -> dict[str, object]:
    return {"name": demangle(symbol), "symbol": symbol}


def wrapped_kernel(symbol: str) -> str:
    """Return a kernel's demangled name or, for a range-rounding wrapper, the wrapped kernel's."""
    return without_wrapper(demangle(symbol))


def variable_name(unique_id: str) -> str:
    """Return a device global's name as the source has it, given the runtime's ID for it."""
    return demangle(re.sub(r"^(?!_Z).*?___(?=_Z)", "", unique_id))
