"""Answers the planner's questions about a link's files."""

import contextlib
import hashlib
from collections.abc import Collection, Container, Mapping
from functools import cache

from syclink import summary
from syclink.driver.device_flags import UnitKind
from syclink.errors import SyclinkError
from syclink.formats import elf
from syclink.formats.elf.symbols import symbol_names
from syclink.formats.files import View
from syclink.inputs.catalog import Catalog
from syclink.inputs.summaries import Summaries
from syclink.plan.model import Library, Module, Request
from syclink.summary import Summary
from syclink.targets.target import DeviceTarget
from syclink.toolchain.libraries.device_libraries import DeviceLibraries
from syclink.toolchain.libraries.runtime import Runtime
from syclink.toolchain.link.device_linker import DeviceLinker
from syclink.toolchain.probe.compiler import Compiler


class LinkFacts:
    """Implements the planner's `Facts`, which documents the methods. Files are read on demand."""

    def __init__(
        self, catalog: Catalog, summaries: Summaries, compiler: Compiler, linker: DeviceLinker
    ) -> None:
        self.producer = compiler.producer
        self.runtime_abi = compiler.runtime_abi
        self.runtime = Runtime(compiler)
        self.device_libraries = DeviceLibraries(
            compiler, lambda target: linker.pipeline(UnitKind(target)).libraries
        )
        self._linker = linker
        self._catalog = catalog
        self._summaries = summaries
        self._objects = {m: each for each in catalog.objects for m in each.source.modules}
        self._defined: dict[str, Collection[str] | None] = {}
        self._image_exports, self._host_symbols = cache(_image_exports), cache(_host_symbols)

    def prepare(self, request: Request) -> None:
        """Summarize the modules that the planner is sure to ask about, and probe the compiler."""
        modules = [module for each in request.sources if each.taken for module in each.modules]

        def probe_compiler() -> None:
            named = request.targets
            launching = (m for m in modules if self._objects[m].compiled_kernels())
            for target in {m.target for m in launching if not named or m.target in named}:
                # Ignore a failure here. It is reported later, if the link needs the result.
                with contextlib.suppress(SyclinkError):
                    self._linker.prepare(target)
                    self.device_libraries.state(target)
                    if not target.is_spir:
                        self.device_libraries.definitions(target)

        self._summaries.load(modules, probe_compiler)

    def summary(self, module: Module) -> Summary:
        return self._summaries.summary(module)

    def may_define(self, module: Module) -> Collection[str]:
        if module.label not in self._defined:
            self._defined[module.label] = self._objects[module].device_definitions()
        listed = self._defined[module.label]
        return self.summary(module).names(summary.GLOBAL) if listed is None else listed

    def object_digest(self, module: Module) -> str:
        return hashlib.sha256(self._objects[module].content.stored()).hexdigest()[:32]

    def image_exports(self, library: Library) -> Mapping[DeviceTarget, Container[str]]:
        return self._image_exports(self._catalog.file_of(library).path)

    def defines_on_host(self, library: Library, symbol: str) -> bool:
        return symbol in self._host_symbols(self._catalog.file_of(library).path, dynamic=True)

    def has_host_code(self, library: Library, symbol: str) -> bool | None:
        defined = self._host_symbols(self._catalog.file_of(library).path, dynamic=False)
        return symbol in defined if defined else None


def _image_exports(path: str) -> dict[DeviceTarget, set[str]]:
    from syclink.formats.images.table import read_images

    exports: dict[DeviceTarget, set[str]] = {}
    for image in read_images(elf.Elf(View.of_file(path))):
        exports.setdefault(image.target, set()).update(image.exports)
    return exports


def _host_symbols(path: str, dynamic: bool) -> frozenset[str]:
    return symbol_names(View.of_file(path), dynamic=dynamic).defined
