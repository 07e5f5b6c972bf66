"""Prints the LLVM IR of device functions with llvmlite, since the compiler has no tool for that."""

import multiprocessing
import os
import resource
from collections.abc import Callable, Iterator
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

from syclink.audit.contents import ARCHIVE, PROGRAM, Contents, open_modules
from syclink.cache.store import Cache
from syclink.errors import InputError
from syclink.formats.files import View
from syclink.formats.llvm.table import read_table
from syclink.formats.source_names import demangle
from syclink.summary.workers import limit_resources


def bitcode_modules(contents: Contents, cache: Cache) -> Iterator[tuple[str, View, str]]:
    """Yield the target, bitcode and producer of each module in a file or its device interface."""
    if contents.kind == PROGRAM:
        return
    catalog, summaries = open_modules(contents.file.path, cache)
    for module in catalog.code:
        if not (summary := summaries.summary(module)).finished:
            member = module.label.rpartition(contents.file.name)[2] * (contents.kind == ARCHIVE)
            view = View.of_bytes(summaries.content(module), contents.label + member)
            yield str(module.target), view, summary.producer


def functions_as_ir(
    target: str, view: View, producer: str, matches: Callable[[str, str], bool]
) -> list[str]:
    """Return the IR of each matching function that a module defines, under a heading."""
    symbols = read_table(view).symbols.values()
    functions = (each for each in symbols if each.is_function and each.defined)
    # An alias has no code of its own.
    names = {f.aliasee or f.name: None for f in functions if matches(demangle(f.name), f.name)}
    if not names:
        return []
    # LLVM aborts on some input, so it runs in a child process.
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        try:
            texts = pool.submit(_print_functions, view.read(), set(names)).result()
        except (RuntimeError, MemoryError) as error:
            reason = "LLVM stopped" if isinstance(error, BrokenProcessPool) else str(error)
            raise InputError(
                view.label,
                f"llvmlite cannot read its bitcode for {target} ({' '.join(reason.split())}). "
                f"That comes from {producer or 'an unknown compiler'}, and is either too new for "
                "llvmlite or damaged; upgrade llvmlite, or compile with an older compiler",
            ) from None
    return [f"; {view.label}, for {target}: {demangle(name)}\n{text}" for name, text in texts]


def _print_functions(bitcode: bytes, names: set[str]) -> list[tuple[str, str]]:
    from llvmlite import binding

    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # LLVM's stack dumps do not help a user
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    limit_resources(len(bitcode))
    with binding.parse_bitcode(bitcode) as module:
        return [(each.name, str(each)) for each in module.functions if each.name in names]
