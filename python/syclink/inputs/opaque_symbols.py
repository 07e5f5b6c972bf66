"""Asks the compiler what a symbol refers to, when its code has something that we cannot decode."""

from syclink import summary
from syclink.formats.files import View
from syclink.formats.llvm import edit
from syclink.formats.llvm.module import ALIAS, UNNAMED
from syclink.formats.llvm.table import read_table
from syclink.scratch import Scratch
from syclink.summary import Summary
from syclink.toolchain.probe.bitcode_tools import BitcodeTools
from syclink.toolchain.probe.compiler import Compiler


def find_mentions(compiler: Compiler, view: View, module: Summary, name: str) -> tuple[str, ...]:
    """Return the other symbols that one symbol of a module refers to.

    Every other definition becomes a declaration, and llvm-link drops those that are unused.
    """
    symbols, keep = module.symbols, {}
    records = read_table(view).module.symbols.values()
    if any(each.name == name and each.code == ALIAS for each in records):
        # An alias of an expression must point into a definition. Unused inline ones are dropped.
        keep = {n: summary.INLINE for n, s in symbols.items() if s.linkage != summary.PINNED}
    keep[name] = "" if symbols[name].linkage == summary.PINNED else summary.STRONG
    with Scratch() as folder:
        tools = BitcodeTools(compiler, folder, f"{view.label}: its device code is corrupt")
        linked = tools.join([edit.select(view, keep, keep_locals=False)])
    used = read_table(View.of_bytes(linked, view.label)).symbols
    # The names that we make up do not survive a link, so any of those symbols may be the used one.
    uses_unnamed = any(each.startswith(UNNAMED) for each in used)
    found = (n for n in symbols if n in used or (uses_unnamed and n.startswith(UNNAMED)))
    return tuple(each for each in found if each != name)
