"""Finds out which symbols the compiler's device libraries define for each target."""

import glob
from collections.abc import Callable

from syclink.errors import InputError
from syclink.formats.files import View
from syclink.formats.objects import bundles, markers
from syclink.formats.symbol_names import base_name
from syclink.scratch import Scratch
from syclink.targets.compat import best_for
from syclink.targets.target import AMD_GPU, NVIDIA_GPU, DeviceTarget
from syclink.toolchain.libraries.library_symbols import LinkSymbols, library_symbols
from syclink.toolchain.probe.bitcode_tools import BitcodeTools
from syclink.toolchain.probe.compiler import Compiler

_VENDORS = {NVIDIA_GPU: "NVIDIA GPUs", AMD_GPU: "AMD GPUs"}


class DeviceLibraries:
    """The device libraries of one link. `paths_for` lists those that a target is linked against."""

    def __init__(self, compiler: Compiler, paths_for: Callable[[DeviceTarget], list[str]]) -> None:
        self._compiler = compiler
        self._paths_for = paths_for
        self._defined: dict[DeviceTarget, frozenset[str]] = {}

    def definitions(self, target: DeviceTarget) -> frozenset[str]:
        """Return the symbols that the libraries define for a target."""
        if target not in self._defined:
            self._defined[target] = self._defined_by(self._paths_for(target), target)
        return self._defined[target]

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
            modules = (module for path in libraries for module in _bitcode(path, target))
            names = {name for each in modules for name in _symbols_of(self._compiler, each).defined}
            return sorted(names), libraries

        return frozenset(self._compiler.remember(["builtins", target.family, *libraries], find))


def _symbols_of(compiler: Compiler, module: View) -> LinkSymbols:
    """Read a library's symbols. NVIDIA's bitcode is so old that llvm-link must upgrade it first."""
    try:
        return library_symbols(module.read())
    except InputError:
        with Scratch() as folder:
            tools = BitcodeTools(compiler, folder, f"{module.label} cannot be read")
            rewritten = tools.join([module.read()])
        return library_symbols(rewritten)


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
