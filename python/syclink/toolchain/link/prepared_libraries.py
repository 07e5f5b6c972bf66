"""Prepares the device libraries once, to reduce the time that each unit spends linking them.

Older releases ship them in fat objects, which have to be unbundled. Also, llvm-link spends most of
its time opening large libraries that few kernels use. A unit that needs nothing from such a library
is linked against its *remainder* instead: a module with only the metadata that llvm-link would
copy.
"""

import marshal
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

from syclink import process
from syclink.cache.entries import TOOLCHAINS
from syclink.cache.keys import file_stamp, key_of
from syclink.errors import InputError
from syclink.formats.files import View
from syclink.formats.objects.markers import BUNDLE
from syclink.scratch import Scratch, write_file
from syclink.toolchain.libraries.library_symbols import LinkSymbols, library_symbols, read_symbols
from syclink.toolchain.link.steps import BITCODE, Steps, fill
from syclink.toolchain.probe import tool_output
from syclink.toolchain.probe.compiler import Compiler
from syclink.toolchain.probe.dry_run import TEMPORARY, Command, tool_of

_LARGE_BYTES = 200 << 10


class _Library(NamedTuple):
    word: str
    """The library's argument in the llvm-link command."""
    symbols: LinkSymbols | None
    """The library's symbols, or None if they could not be read."""
    unbundled: bytes
    remainder: bytes


class PreparedLibraries:
    """The prepared libraries that all the units of one link share. It is thread-safe."""

    def __init__(self, compiler: Compiler) -> None:
        self._compiler = compiler
        self._prepared: dict[str, list[_Library]] = {}
        self._lock = threading.Lock()

    def link_command(self, steps: Steps, bitcode: bytes, folder: str, failure: str) -> Command:
        """Return `steps.link` with the libraries that this bitcode needs, written into `folder`."""
        libraries = self.prepared(steps, failure)
        has_choice = any(each.remainder for each in libraries)
        unit = _symbols_if_readable(read_symbols, bitcode) if has_choice else None
        # A library's metadata may name its functions, and so apply to the unit's of the same name.
        wanted = unit.wanted | unit.defined if unit else None
        paths = {}
        for word, symbols, unbundled, remainder in libraries:
            if wanted is None or symbols is None:
                wanted = None
            elif symbols.has_lists or not wanted.isdisjoint(symbols.defined):
                wanted |= symbols.wanted
            elif remainder:
                paths[word] = write_file(folder, "remainder.bc", remainder)
            if word.startswith(TEMPORARY) and word not in paths:
                paths[word] = write_file(folder, "library.bc", unbundled)
        return [paths.get(word, word) for word in steps.link]

    def prepared(self, steps: Steps, failure: str) -> list[_Library]:
        """Return the libraries of these steps, preparing them if they are not cached."""
        words = [word for command in (*steps.unbundle, steps.link) for word in command]
        name = key_of(*words)
        with self._lock:
            if name not in self._prepared:
                stamps = (file_stamp(word.removeprefix("-input=")) for word in words)
                entry = self._compiler.cache.get_or_make(
                    TOOLCHAINS,
                    key_of("device libraries", name, *stamps),
                    lambda: marshal.dumps(self._prepare(steps, failure)),
                    "the device libraries",
                )
                self._prepared[name] = [
                    _Library(word, symbols and LinkSymbols(*symbols), *contents)
                    for word, symbols, *contents in marshal.loads(entry)
                ]
            return self._prepared[name]

    def _prepare(self, steps: Steps, failure: str) -> list[tuple[Any, ...]]:
        """Return each library's fields, as the plain tuples that marshal takes."""
        inputs = steps.link[steps.link.index(BITCODE) + 1 : steps.link.index("-o")]
        libraries = []
        with Scratch() as folder:

            def run(command: Command) -> None:
                process.capture(command, self._compiler.environment).check(failure)

            for command in steps.unbundle:
                run(filled := fill(command, {TEMPORARY: folder}))
                if "-o" in filled:  # it merges the libraries
                    tool_output.read_code(filled[filled.index("-o") + 1], failure, tool_of(command))
                    continue
                options = dict(word.partition("=")[::2] for word in filled)
                # An empty output is valid if the library has nothing for this target.
                section = f"{BUNDLE}{options['-targets']}\0".encode()
                if View.of_file(options["-input"]).find(section) >= 0:
                    tool_output.read_code(options["-output"], failure, tool_of(command))
            for word, path in zip(inputs, fill(inputs, {TEMPORARY: folder}), strict=True):
                if word.startswith("-"):
                    continue
                content, remainder = View.of_file(path).read(), b""
                symbols = _symbols_if_readable(library_symbols, content)
                if symbols and len(content) > _LARGE_BYTES and "-only-needed" in steps.link:
                    empty, output = (write_file(folder, name, b"") for name in ("a.ll", "b.bc"))
                    run([steps.link[0], "-only-needed", empty, path, "-o", output])
                    remainder = tool_output.read_code(output, failure, tool_of(steps.link))
                    if read_symbols(remainder).defined:  # it is linked whether needed or not
                        remainder = b""
                unbundled = content if word != path else b""
                libraries.append((word, symbols and tuple(symbols), unbundled, remainder))
        return libraries


def _symbols_if_readable(
    read: Callable[[bytes], LinkSymbols], bitcode: bytes
) -> LinkSymbols | None:
    try:
        return read(bitcode)
    except InputError:  # leave it to llvm-link to accept or refuse
        return None
