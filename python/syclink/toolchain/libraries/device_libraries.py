"""Finds out which symbols the compiler's device libraries define for each target."""

import glob
from collections.abc import Callable, Mapping, Sequence
from functools import cache

from syclink.errors import InputError
from syclink.formats.files import View
from syclink.formats.objects import bundles, markers
from syclink.formats.symbol_names import base_name
from syclink.scratch import Scratch
from syclink.summary import Summary
from syclink.targets.compat import best_for
from syclink.targets.target import AMD_GPU, NVIDIA_GPU, DeviceTarget
from syclink.toolchain.libraries.library_symbols import NOT_STATE, library_symbols
from syclink.toolchain.probe.bitcode_tools import BitcodeTools
from syclink.toolchain.probe.compiler import Compiler

_VENDORS = {NVIDIA_GPU: "NVIDIA GPUs", AMD_GPU: "AMD GPUs"}


class DeviceLibraries:
    """The device libraries of one link. `paths_for` lists those that a target is linked against."""

    def __init__(self, compiler: Compiler, paths_for: Callable[[DeviceTarget], list[str]]) -> None:
        self._compiler = compiler
        self.definitions = cache(lambda target: self._defined_by(paths_for(target), target))
        """Returns the symbols that the libraries define for a target."""
        self.state = cache(lambda target: self._state_in(paths_for(target), target))
        """Maps each of a target's symbols that has state, such as `rand`, to its variables."""

    def _state_in(self, libraries: list[str], target: DeviceTarget) -> Mapping[str, Sequence[str]]:
        def find() -> tuple[dict[str, list[str]], list[str]]:
            return _state_of(self._modules(libraries, target)), libraries

        return dict(self._compiler.remember(["library state", target.family, *libraries], find))

    def _modules(self, libraries: list[str], target: DeviceTarget) -> list[bytes]:
        return [_readable(self._compiler, m) for path in libraries for m in _bitcode(path, target)]

    def devices_with(self, symbol: str) -> list[str]:
        """Name the devices for which the compiler does have a builtin, for use in a message."""
        found = []
        if base_name(symbol).startswith("__spirv_"):
            found.append("spir64 and Intel targets, whose drivers supply SPIR-V's builtins")
        for family, vendor in _VENDORS.items():
            target = DeviceTarget(family)
            root = glob.escape(self._compiler.library_folder)
            patterns = (f"clc/*l64-signed_char*{target.triple}.bc", f"devicelib-{target.triple}.bc")
            libraries = [path for pattern in patterns for path in glob.glob(f"{root}/{pattern}")]
            if symbol in self._defined_by(libraries, target):
                found.insert(0, vendor)
        return found

    def _defined_by(self, libraries: list[str], target: DeviceTarget) -> frozenset[str]:
        def find() -> tuple[list[str], list[str]]:
            modules = self._modules(libraries, target)
            names = {name for each in modules for name in library_symbols(each).defined}
            return sorted(names), libraries

        return frozenset(self._compiler.remember(["builtins", target.family, *libraries], find))


def _readable(compiler: Compiler, module: View) -> bytes:
    """Return a library's bitcode. NVIDIA's is too old for our reader, so llvm-link rewrites it."""
    try:
        library_symbols(module.read())
    except InputError:
        with Scratch() as folder:
            tools = BitcodeTools(compiler, folder, f"{module.label} cannot be read")
            return tools.join([module.read()])
    return module.read()


def _state_of(libraries: list[bytes]) -> dict[str, list[str]]:
    """Map the libraries' symbols to the variables that they reach, in any of the libraries.

    Reading code is slow, so it is read only from the few libraries that can lead to a variable.
    """
    from syclink.summary.workers import summarize_bitcode

    state: dict[str, set[str]] = {}
    summaries: dict[bytes, Summary] = {}
    has_grown = True
    while has_grown:
        has_grown = False
        for library in libraries:
            outline = library_symbols(library)
            if not outline.has_variables and outline.wanted.isdisjoint(state):
                continue
            if library not in summaries:
                summaries[library] = summarize_bitcode(View.of_bytes(library, "a device library"))
            for name, symbol in summaries[library].symbols.items():
                reached = {name} if symbol.state and not name.startswith(NOT_STATE) else set()
                reached.update(*(state.get(each, ()) for each in symbol.mentions))
                if not reached <= state.get(name, set()):
                    state.setdefault(name, set()).update(reached)
                    has_grown = True
    return {name: sorted(variables) for name, variables in state.items()}


def _bitcode(library: str, target: DeviceTarget) -> list[View]:
    """Return a device library's bitcode. Older releases ship fat objects."""
    view = View.of_file(library)
    if view.startswith(markers.BITCODE_MAGIC):
        return [view]
    return [
        bundle.code
        for bundle in bundles.read_object(view).bundles
        if bundle.target.family == target.family or best_for(target, [bundle.target])
    ]
