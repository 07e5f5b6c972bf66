"""Gives the bitcode and the summary of each of a link's modules, through the cache."""

import hashlib
import importlib.util
import os
from collections.abc import Callable, Iterable
from functools import cached_property, partial

from syclink import __version__, summary
from syclink.cache.entries import MODULES
from syclink.cache.keys import file_digest, key_of
from syclink.cache.store import Cache
from syclink.errors import InputError, ToolError
from syclink.formats import compression, elf
from syclink.formats.files import View
from syclink.formats.objects import markers
from syclink.inputs.catalog import Blob
from syclink.plan.model import Module
from syclink.progress import Progress
from syclink.scratch import Scratch
from syclink.summary import Summary
from syclink.toolchain.probe import releases
from syclink.toolchain.probe.bitcode_tools import BitcodeTools
from syclink.toolchain.probe.compiler import Compiler

OWN_READER_VARIABLE = "SYCLINK_TEST_OWN_READER"
"""Set by the tests, to read every module as one that is newer than llvmlite."""
_FEWEST_TO_FETCH = 4  # fewer modules are parsed sooner than a server answers


class Summaries:
    """Reads modules on demand. `compiler` is called only for one that llvmlite cannot read."""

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
        self._tries_llvmlite = not os.environ.get(OWN_READER_VARIABLE)

    @cached_property
    def _reader(self) -> str:
        """What identifies our reader in keys. Another llvmlite would give other digests."""
        spec = importlib.util.find_spec("llvmlite") if self._tries_llvmlite else None
        folders = (spec and spec.submodule_search_locations) or []
        versions = (file_digest(f"{folder}/_version.py") for folder in folders)
        return key_of(__version__, summary.DIGEST_SCHEME, summary.ENCODING, *versions)

    def _stored(self, module: Module) -> bytes:
        """Read a module as it lies in its file. Raises if an earlier read saw other bytes."""
        stored = self._code[module].stored()
        digest = hashlib.sha256(stored).hexdigest()
        if self._digests.setdefault(module, digest) != digest:
            raise InputError(module.label, "it changed during the link; link again")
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
        """Summarize these modules in parallel, but for those whose summaries the cache has.

        If that means a wait, `meanwhile` is called during it.
        """
        missing: dict[str, list[Module]] = {}
        for module in modules:
            if module in self._summaries:
                continue
            stored = self._stored(module)
            converter = self._compiler().producer if stored.startswith(markers.SPIRV_MAGIC) else ""
            key = key_of("summary", self._digests[module], self._reader, converter)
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
        from syclink.formats.images.table import read_images
        from syclink.summary.summarize import summarize_images

        images = read_images(elf.Elf(View.of_bytes(stored, module.label)))
        kernels = [kernel for image in images for kernel in image.kernels]
        return summarize_images(kernels, self._digests[module])

    def _parse(self, missing: dict[str, list[Module]], meanwhile: Callable[[], None]) -> None:
        from syclink.summary import workers

        jobs = []
        for module, *_ in missing.values():
            blob, read = self._code[module], partial(self.content, module)
            size = blob.size
            if blob.deflated or blob.view().startswith(markers.SPIRV_MAGIC):
                content = read()  # for its true size, and so that a child runs no tool
                size, read = len(content), partial(bytes, content)
            jobs.append(workers.Job(module.label, size, read, self._tries_llvmlite))
        results = workers.summarize_all(jobs, self._jobs, meanwhile)
        for (key, modules), encoded in zip(missing.items(), results, strict=True):
            decoded = summary.decode(encoded)
            if decoded.by_own_reader:
                self._refuse_if_damaged(modules[0], decoded.producer)
            self._cache.put(MODULES, key, encoded)
            if self._cache.remote:
                self._cache.remote.store(MODULES, key, encoded)
            self._summaries.update(dict.fromkeys(modules, decoded))
        self._progress.parsed += len(jobs)

    def _refuse_if_damaged(self, module: Module, producer: str) -> None:
        """Have the compiler judge bitcode that llvmlite refused, if one that can is at hand."""
        try:
            compiler = self._compiler()
            if releases.is_newer(producer, than=compiler.producer):
                return
        except ToolError:
            return
        with Scratch() as folder:
            failure = f"{module.label}: its device code is corrupt; rebuild it"
            BitcodeTools(compiler, folder, failure).verify(self.content(module))

    def summary(self, module: Module) -> Summary:
        if module not in self._summaries:
            self.load([module])
        return self._summaries[module]
