"""The files and the toolchain, as the planner sees them."""

import os
from collections.abc import Container, Mapping

from syclink import cache
from syclink.formats import elf
from syclink.formats.files import View
from syclink.formats.summary import Summary
from syclink.plan.model import Library, Module
from syclink.run.catalog import Catalog
from syclink.run.modules import Modules
from syclink.run.settings import Settings
from syclink.targets.target import DeviceTarget
from syclink.toolchain import builtins, runtime
from syclink.toolchain.compiler import Compiler
from syclink.toolchain.pipeline import Pipeline, pipeline_for


class LinkWorld:
    """`foreign_driver` says that the flags were meant for a compiler other than this one."""

    def __init__(
        self,
        catalog: Catalog,
        compiler: Compiler,
        settings: Settings,
        store: cache.Cache,
        foreign_driver: bool,
    ) -> None:
        self.compiler = compiler
        self.store = store
        self.settings = settings
        self.modules = Modules(catalog.code, store, lambda: compiler, settings.jobs)
        self._foreign_driver = foreign_driver
        self._listings = {m: o.compiled_symbols for o in catalog.objects for m in o.source.modules}
        self._defined: dict[str, frozenset[str]] = {}
        self._pipelines: dict[DeviceTarget, Pipeline] = {}
        self._builtins: dict[DeviceTarget, frozenset[str]] = {}
        self._image_exports: dict[str, dict[DeviceTarget, set[str]]] = {}
        self._dynamic_names: dict[str, bytes] = {}

    @property
    def producer(self) -> str:
        return self.compiler.producer

    @property
    def runtime_abi(self) -> str:
        return self.compiler.runtime_abi

    def pipeline(self, target: DeviceTarget) -> Pipeline:
        if target not in self._pipelines:
            flags = self.settings.device
            self._pipelines[target] = pipeline_for(
                self.compiler, target, flags, self._foreign_driver
            )
        return self._pipelines[target]

    def summary(self, module: Module) -> Summary:
        return self.modules.summary(module)

    def may_define(self, module: Module, symbol: str) -> bool:
        """`.tgtsym` spares us reading all of a large archive for the sake of one function."""
        listing = self._listings.get(module)
        if listing is None:
            return True
        if module.label not in self._defined:
            records = os.fsdecode(listing.stored()).split("\0")
            self._defined[module.label] = frozenset(r.partition(".")[2] for r in records)
        return symbol in self._defined[module.label]

    def builtins(self, target: DeviceTarget) -> Container[str]:
        if target not in self._builtins:
            libraries = self.pipeline(target).libraries
            self._builtins[target] = builtins.defined_by(self.compiler, libraries, target)
        return self._builtins[target]

    def targets_with_builtin(self, symbol: str) -> list[str]:
        return builtins.vendors_with(self.compiler, symbol)

    def has_fallback(self, symbol: str, target: DeviceTarget) -> bool:
        return builtins.has_fallback(symbol, target)

    def runtime_linking_obstacle(self, target: DeviceTarget) -> str:
        return runtime.linking_obstacle(self.compiler, target)

    def image_exports(self, library: Library) -> Mapping[DeviceTarget, Container[str]]:
        from syclink.formats.images import read_images

        if library.label not in self._image_exports:
            exports = self._image_exports[library.label] = {}
            for image in read_images(elf.Elf(View.of_file(library.label))):
                exports.setdefault(image.target, set()).update(image.exports)
        return self._image_exports[library.label]

    def defines_on_host(self, library: Library, symbol: str) -> bool:
        from syclink.formats.host_symbols import read_symbols

        if not self._has_dynamic_name(library, symbol):
            return False
        return symbol in read_symbols(View.of_file(library.label), dynamic=True).defined

    def exports_guard(self, library: Library, guard: str) -> bool:
        return self._has_dynamic_name(library, guard)

    def _has_dynamic_name(self, library: Library, symbol: str) -> bool:
        if library.label not in self._dynamic_names:
            self._dynamic_names[library.label] = elf.Elf(View.of_file(library.label)).read(
                ".dynstr"
            )
        return os.fsencode(f"{symbol}\0") in self._dynamic_names[library.label]
