"""Answers the planner's questions about a link's files."""

import os
from collections.abc import Container, Iterable, Mapping

from syclink.formats import elf
from syclink.formats.files import View
from syclink.formats.summary import Summary
from syclink.inputs.catalog import Catalog
from syclink.inputs.summaries import Summaries
from syclink.plan.model import Library, Module, Toolchain
from syclink.targets.target import DeviceTarget


class LinkFacts:
    """The planner's `Facts`, where the methods are described. Files are read on demand."""

    def __init__(self, catalog: Catalog, summaries: Summaries, toolchain: Toolchain) -> None:
        self.toolchain = toolchain
        self._catalog = catalog
        self._summaries = summaries
        self._objects = {m: each for each in catalog.objects for m in each.source.modules}
        self._defined: dict[Module, frozenset[str] | None] = {}
        self._image_exports: dict[int, dict[DeviceTarget, set[str]]] = {}
        self._dynamic_names: dict[int, bytes] = {}

    def prepare(self, modules: Iterable[Module]) -> None:
        """Summarize in parallel the modules that the planner is sure to ask about."""
        self._summaries.load(modules)

    def summary(self, module: Module) -> Summary:
        return self._summaries.summary(module)

    def may_define(self, module: Module, symbol: str) -> bool:
        if module not in self._defined:
            owner = self._objects.get(module)
            self._defined[module] = owner.device_definitions() if owner else None
        listed = self._defined[module]
        return listed is None or symbol in listed

    def _view(self, library: Library) -> View:
        return View.of_file(self._catalog.file_of(library).path, library.label)

    def image_exports(self, library: Library) -> Mapping[DeviceTarget, Container[str]]:
        from syclink.formats.images import read_images

        if library.position not in self._image_exports:
            exports = self._image_exports[library.position] = {}
            for image in read_images(elf.Elf(self._view(library))):
                exports.setdefault(image.target, set()).update(image.exports)
        return self._image_exports[library.position]

    def defines_on_host(self, library: Library, symbol: str) -> bool:
        from syclink.formats.host_symbols import read_symbols

        if not self._has_dynamic_name(library, symbol):
            return False
        return symbol in read_symbols(self._view(library), dynamic=True).defined

    def exports_guard(self, library: Library, guard: str) -> bool:
        return self._has_dynamic_name(library, guard)

    def _has_dynamic_name(self, library: Library, symbol: str) -> bool:
        if library.position not in self._dynamic_names:
            self._dynamic_names[library.position] = elf.Elf(self._view(library)).read(".dynstr")
        return os.fsencode(f"{symbol}\0") in self._dynamic_names[library.position]
