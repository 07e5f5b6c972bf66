"""Gives the bitcode and the summary of each of a link's modules, through the cache."""

import hashlib
from collections.abc import Callable, Iterable
from functools import partial

from syclink import summary
from syclink.cache.entries import MODULES
from syclink.cache.keys import key_of
from syclink.cache.store import Cache
from syclink.errors import CHANGED, InputError, ToolError
from syclink.formats import compression, elf
from syclink.formats.files import View
from syclink.formats.objects import markers
from syclink.inputs.catalog import Blob
from syclink.plan.request import Module
from syclink.progress import Progress
from syclink.scratch import Scratch
from syclink.summary import Summary
from syclink.toolchain.probe import releases
from syclink.toolchain.probe.bitcode_tools import BitcodeTools
from syclink.toolchain.probe.compiler import Compiler

_FEWEST_TO_FETCH = 4  # parsing fewer modules is quicker than asking a server


class Summaries:
    """Reads modules on demand. `compiler` is called only for SPIR-V and for unknown bitcode."""

    def __init__(
        self,
        code: dict[Module, Blob],
        cache: Cache,
        compiler: Callable[[], Compiler],
        jobs: int,
        progress: Progress,
    ) -> None:
        self._code = code
        self._cache = cache
        self._compiler = compiler
        self._jobs = jobs
        self._summaries: dict[Module, Summary] = {}
        self._digests: dict[Module, str] = {}
        self._progress = progress

    def _stored(self, module: Module) -> bytes:
        """Read a module as its file stores it. Raises if an earlier read saw other bytes."""
        stored = self._code[module].stored()
        digest = hashlib.sha256(stored).hexdigest()
        if self._digests.setdefault(module, digest) != digest:
            raise InputError(module.label, CHANGED)
        return stored

    def content_digest(self, module: Module) -> str:
        """Return the hash of a module's stored bytes."""
        self.summary(module)
        return self._digests[module]

    def content(self, module: Module) -> bytes:
        """Return a module, decompressed, and translated to bitcode if it is SPIR-V."""
        stored = self._stored(module)
        if self._code[module].deflated:
            return compression.inflate(View.of_bytes(stored, module.label))
        if not stored.startswith(markers.SPIRV_MAGIC):
            return stored

        def convert() -> bytes:
            with Scratch() as folder:
                failure = f"{module.label}: its SPIR-V cannot be read"
                return BitcodeTools(self._compiler(), folder, failure).from_spirv(stored)

        key = key_of("spirv", self._digests[module], self._compiler().producer)
        return self._cache.get_or_make(MODULES, key, convert, f"bitcode of {module.label}")

    def load(self, modules: Iterable[Module], meanwhile: Callable[[], None] = lambda: None) -> None:
        """Summarize these modules in parallel, unless the cache has their summaries.

        If any has to be read, `meanwhile` is called while that goes on.
        """
        missing: dict[str, list[Module]] = {}
        for module in modules:
            if module in self._summaries:
                continue
            stored = self._stored(module)
            converter = self._compiler().producer if stored.startswith(markers.SPIRV_MAGIC) else ""
            key = key_of("summary", self._digests[module], converter)
            if stored.startswith(elf.MAGIC):
                self._summaries[module] = self._of_images(module, stored)
            elif cached := self._cache.get(MODULES, key, f"summary of {module.label}"):
                self._summaries[module] = summary.decode(cached)
            else:
                missing.setdefault(key, []).append(module)
        if self._cache.remote and len(missing) >= _FEWEST_TO_FETCH:
            for key, found in self._cache.remote.fetch_all(MODULES, [*missing], "summary").items():
                self._cache.put(MODULES, key, found)
                self._summaries.update(dict.fromkeys(missing.pop(key), summary.decode(found)))
        if missing:
            self._parse(missing, meanwhile)

    def _of_images(self, module: Module, stored: bytes) -> Summary:
        from syclink.summary.summarize import summarize_images

        return summarize_images(elf.Elf(View.of_bytes(stored, module.label)), self._digests[module])

    def _parse(self, missing: dict[str, list[Module]], meanwhile: Callable[[], None]) -> None:
        from syclink.summary import workers

        jobs = []
        for module, *_ in missing.values():
            blob, read = self._code[module], partial(self.content, module)
            size = blob.size
            if blob.deflated or blob.view().startswith(markers.SPIRV_MAGIC):
                content = read()  # for its true size, and so that a child runs no tool
                size, read = len(content), partial(bytes, content)
            jobs.append(workers.Job(module.label, size, read))
        results = workers.summarize_all(jobs, self._jobs, meanwhile)
        for (key, modules), job, encoded in zip(missing.items(), jobs, results, strict=True):
            decoded = summary.decode(encoded)
            if decoded.opaque and (mentions := self._ask_compiler(modules[0], decoded)):
                [encoded] = workers.summarize_all([job._replace(mentions=mentions)], 1)
                decoded = summary.decode(encoded)
            self._summaries.update(dict.fromkeys(modules, decoded))
            if not decoded.opaque:
                self._cache.put(MODULES, key, encoded)
                if self._cache.remote:
                    self._cache.remote.store(MODULES, key, encoded)
        self._progress.parsed += len(jobs)

    def _ask_compiler(self, module: Module, known: Summary) -> dict[str, tuple[str, ...]]:
        """Have the compiler find the mentions of a module's opaque symbols.

        Return none if no compiler that can read the module is installed. The module can then be
        inspected, but a link refuses it as too new.
        """
        from concurrent.futures import ThreadPoolExecutor

        from syclink.inputs.opaque_symbols import find_mentions

        try:
            compiler = self._compiler()
        except ToolError:
            return {}
        view = View.of_bytes(self.content(module), module.label)
        try:
            with ThreadPoolExecutor(self._jobs) as pool:
                found = pool.map(partial(find_mentions, compiler, view, known), known.opaque)
                return dict(zip(known.opaque, found, strict=True))
        except ToolError:
            if releases.is_newer(known.producer, than=compiler.producer):
                return {}
            raise

    def summary(self, module: Module) -> Summary:
        if module not in self._summaries:
            self.load([module])
        return self._summaries[module]
