"""Answers the planner's questions about a link's files."""

import contextlib
import hashlib
import os
from collections.abc import Collection, Container, Mapping, Sequence
from functools import cache, partial

from syclink import summary
from syclink.errors import SyclinkError
from syclink.formats import elf
from syclink.formats.elf.metadata import read_dependencies
from syclink.formats.elf.symbols import SymbolNames, relocated_names, symbol_names
from syclink.formats.files import View
from syclink.formats.images.table import Image, image_scope_users, read_images
from syclink.formats.objects import compiled_symbols, markers
from syclink.formats.objects.host_kernels import launched_types
from syclink.formats.stored.interface import Users, library_name, read_record
from syclink.formats.symbol_names import is_reserved, private_ids_in
from syclink.inputs import linked_code
from syclink.inputs.catalog import Catalog
from syclink.inputs.summaries import Summaries
from syclink.plan.request import Library, LinkedCode, Module, Source
from syclink.scratch import Scratch
from syclink.summary import Summary
from syclink.summary.merkle import reaching
from syclink.targets.target import DeviceTarget
from syclink.toolchain.libraries.device_libraries import DeviceLibraries
from syclink.toolchain.libraries.runtime import Runtime
from syclink.toolchain.link.device_linker import DeviceLinker
from syclink.toolchain.link.pipeline import UnitKind
from syclink.toolchain.probe.bitcode_tools import BitcodeTools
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
        self._compiler = compiler
        self._linker = linker
        self._catalog = catalog
        self._summaries = summaries
        self._objects = {m: each for each in catalog.objects for m in each.source.modules}
        self._listed = cache(lambda module: self._objects[module].device_definitions())
        self._image_exports, self._host_symbols = cache(self._exports_of), cache(_host_symbols)
        self._relocated = cache(lambda path: relocated_names(elf.Elf(View.of_file(path))))
        self._launched = cache(lambda blob: launched_types(blob.view()))
        self._images, self._stateful = cache(_images), cache(self._reaching_state)

    def prepare(self, sources: Sequence[Source], named: Sequence[DeviceTarget]) -> None:
        """Summarize the modules that the planner is sure to ask about, and probe the compiler."""
        modules = [module for each in sources if each.taken for module in each.modules]

        def probe_compiler() -> None:
            launching = (m for m in modules if self._objects[m].compiled_kernels())
            for target in {m.target for m in launching if not named or m.target in named}:
                # Ignore a failure here. It is reported later, if the link needs the result.
                with contextlib.suppress(SyclinkError):
                    self._linker.prepare(target)
                    self.device_libraries.state(target)
                    if not target.is_spir:
                        self.device_libraries.definitions(target)

        self._summaries.load(modules, probe_compiler)

    def linked_code(self, sources: Sequence[Source]) -> list[LinkedCode]:
        """Describe the inputs whose device link is done. `sources` follow the catalog's objects."""
        found, taken = [], [source for source in sources if source.taken]
        for each, source in zip(self._catalog.objects, sources, strict=True):
            if not source.taken:
                continue
            finished = (module for module in source.modules if self.summary(module).finished)
            launched = partial(self._launched, each.content)
            found += [
                linked_code.of_finished_images(m, self.summary(m), launched) for m in finished
            ]
            code = linked_code.of_prelinked(source, taken, self.summary)
            if each.is_separate_link:
                code = linked_code.of_separate_link(each.label, elf.Elf(each.content.view()), code)
            found += [code] if code else []
        return found + list(map(self._library_code, self._catalog.libraries))

    def _library_code(self, library: Library) -> LinkedCode:
        """Describe a library by its record, and by its own sections where that says too little."""
        file = elf.Elf(self._view(library))
        record = library.interface or read_record(file)
        code = linked_code.of_library(library.label, record, bool(library.interface))
        code = code._replace(
            read_private_ids=lambda prefixes: private_ids_in(self._view(library), prefixes),
            read_launched_types=cache(lambda: launched_types(self._view(library))),
        )
        if not library.runtime_abi:
            return code
        if not record:
            listed = compiled_symbols.kernels(file.read(markers.COMPILED_SYMBOLS))
            code = code._replace(unrecorded_kernels=listed)
        if not record or all(offer.image_scope is None for offer in record.offers.values()):
            code = code._replace(read_image_scope=partial(self._image_scope, library))
        return code

    def _image_scope(self, library: Library, ids: Collection[str]) -> Mapping[DeviceTarget, Users]:
        view, path = self._view(library), self._catalog.file_of(library).path
        is_named = any(view.find(os.fsencode(each)) >= 0 for each in ids)  # quicker than parsing
        return image_scope_users(self._images(path)) if is_named else {}

    def summary(self, module: Module) -> Summary:
        return self._summaries.summary(module)

    def may_define(self, module: Module) -> Collection[str]:
        listed = self._listed(module)
        return self.summary(module).names(summary.GLOBAL) if listed is None else listed

    def object_digest(self, module: Module) -> str:
        return hashlib.sha256(self._objects[module].content.stored()).hexdigest()[:32]

    def launched_types(self, module: Module) -> frozenset[str]:
        return self._launched(self._objects[module].content)

    def image_exports(self, library: Library) -> Mapping[DeviceTarget, Container[str]]:
        return self._image_exports(self._catalog.file_of(library).path)

    def image_state(self, library: Library, target: DeviceTarget, symbol: str) -> str:
        for image in self._images(self._catalog.file_of(library).path):
            if image.target == target and symbol in image.exports and image.variables:
                return self._stateful(image.content(), library.label).get(symbol, "")
        return ""

    def _reaching_state(self, spirv: bytes, label: str) -> dict[str, str]:
        """Read an image's code, since its list of variables includes those that it never uses."""
        from syclink.summary.workers import summarize_bitcode

        with Scratch() as folder:
            tools = BitcodeTools(self._compiler, folder, f"{label}: its SPIR-V cannot be read")
            symbols = summarize_bitcode(View.of_bytes(tools.from_spirv(spirv), label)).symbols
        variables = [name for name, symbol in symbols.items() if symbol.state]
        mentions = {name: symbol.mentions for name, symbol in symbols.items()}
        return reaching((name for name in variables if not is_reserved(name)), mentions)

    def name_of(self, library: Library) -> str:
        soname = read_dependencies(self._view(library)).soname
        return library_name(soname, self._catalog.file_of(library).path)

    def _view(self, library: Library) -> View:
        return View.of_file(self._catalog.file_of(library).path, library.label)

    def _exports_of(self, path: str) -> dict[DeviceTarget, set[str]]:
        exports: dict[DeviceTarget, set[str]] = {}
        for image in self._images(path):
            exports.setdefault(image.target, set()).update(image.exports)
        return exports

    def defines_on_host(self, library: Library, symbol: str) -> bool:
        return symbol in self._host_symbols(self._catalog.file_of(library).path, True).defined

    def is_weak_on_host(self, library: Library, symbol: str) -> bool:
        return symbol in self._host_symbols(self._catalog.file_of(library).path, True).weak

    def bound_by_loader(self, library: Library) -> Container[str]:
        return self._relocated(self._catalog.file_of(library).path)

    def has_host_code(self, library: Library, symbol: str) -> bool | None:
        defined = self._host_symbols(self._catalog.file_of(library).path, False).defined
        return symbol in defined if defined else None


def _images(path: str) -> list[Image]:
    return read_images(elf.Elf(View.of_file(path)))


def _host_symbols(path: str, dynamic: bool) -> SymbolNames:
    return symbol_names(View.of_file(path), dynamic=dynamic)
