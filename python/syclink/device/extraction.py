"""Assembles the bitcode of a unit, a device interface or a prelinked member, as planned."""

from syclink import summary
from syclink.cache.entries import MODULES
from syclink.cache.keys import key_of
from syclink.formats.files import View
from syclink.inputs.summaries import Summaries
from syclink.plan.model import Code, Slice
from syclink.scratch import Scratch
from syclink.toolchain.libraries.fallbacks import fallback_bitcode, fallback_identity
from syclink.toolchain.probe.bitcode_tools import BitcodeTools
from syclink.toolchain.probe.compiler import Compiler

# The runtime links an image with others if a function has one of these attributes.
_USES_SET = frozenset(("indirectly-callable", "calls-indirectly"))


class Extractor:
    """Reduces modules to the slices that a `Code` lists, and links those into one module."""

    def __init__(self, summaries: Summaries, compiler: Compiler) -> None:
        self._summaries = summaries
        self._compiler = compiler

    def key(self, code: Code) -> str:
        """Hash everything about a `Code` that determines the images built from it."""
        fallbacks = fallback_identity() if code.fallbacks else ""
        return key_of(code.digest, fallbacks)

    def for_backend(self, code: Code, folder: str, failure: str) -> bytes:
        """Return a unit's bitcode. It has no aliases, since the compiler would lose them."""
        return self._extract(code, folder, failure, for_backend=True)

    def for_storage(self, code: Code, what: str) -> bytes:
        """Return bitcode to store for use by later links. The result is cached."""
        if self._is_one_whole_module(code):
            return self._summaries.content(code.slices[0].module)
        # Unlike an image, bitcode has details that summaries omit, such as source paths.
        contents = (self._summaries.content_digest(p.module) for p in (*code.slices, *code.copied))
        key = key_of(self.key(code), "bitcode", self._compiler.producer, *contents)

        def make() -> bytes:
            with Scratch() as folder:
                failure = f"{what} could not be made for {code.target}"
                return self._extract(code, folder, failure, for_backend=False)

        return self._compiler.cache.get_or_make(MODULES, key, make, what)

    def _is_one_whole_module(self, code: Code) -> bool:
        if len(code.slices) != 1 or code.copied or code.fallbacks:
            return False
        ((module, keep, _, _),) = code.slices
        defined = self._summaries.summary(module).names(summary.GLOBAL | {summary.BORROWED})
        return len(defined) == len(keep) and not any(keep.values())

    def _extract(self, code: Code, folder: str, failure: str, for_backend: bool) -> bytes:
        from syclink.formats.llvm import edit

        def selected(piece: Slice) -> bytes:
            module, keep, renamed, dropped = piece
            whole = View.of_bytes(self._summaries.content(module), module.label)
            part = View.of_bytes(edit.select(whole, keep, dropped=dropped), module.label)
            return edit.rename(part, lambda n: renamed.get(n, n)) if renamed else part.read()

        slices = list(map(selected, (*code.slices, *code.copied)))
        compiler = self._compiler
        fallbacks = [fallback_bitcode(compiler, f, code.target, folder) for f in code.fallbacks]
        joined = BitcodeTools(compiler, folder, failure).join(slices, fallbacks)
        public = code.shared if for_backend else code.shared | code.constants
        copied = (pair for piece in code.copied for pair in piece.keep.items())
        called = {name for name, linkage in copied if linkage != summary.INTERNAL} - public
        called |= code.private
        if not called and not for_backend:
            return joined
        # A copied variable goes only into the images that use it.
        if_used = code.shared if for_backend else ()
        finished = edit.finish(View.of_bytes(joined, failure), called, for_backend, if_used)
        return _with_suffix(View.of_bytes(finished, failure), code)


def _with_suffix(module: View, code: Code) -> bytes:
    """Rename the indirectly called functions of which another file may have a definition too."""
    from syclink.formats.llvm import edit
    from syclink.formats.llvm.table import read_table

    if not code.suffix:
        return module.read()
    symbols = read_table(module).symbols
    is_linked = any(not _USES_SET.isdisjoint(each.attributes) for each in symbols.values())
    names = {
        name: name + code.suffix
        for name, each in symbols.items()
        if is_linked
        and each.defined
        and not summary.INDIRECT.isdisjoint(each.attributes)
        and (
            each.linkage != summary.STRONG
            or name in code.prelinked_virtuals
            or _USES_SET.isdisjoint(each.attributes)  # each image that points to it gets a copy
        )
    }
    return edit.rename(module, lambda name: names.get(name, name))
