"""Gives the bitcode and the summary of each of a link's modules, through the cache."""

import hashlib
import importlib.util
from collections.abc import Callable, Iterable
from functools import cached_property

from syclink import __version__
from syclink.cache.keys import file_digest, key_of
from syclink.cache.store import MODULES, Cache
from syclink.errors import InputError
from syclink.formats import markers, summary
from syclink.formats.summary import Summary
from syclink.inputs.catalog import Blob
from syclink.plan.model import Module
from syclink.progress import Progress
from syclink.scratch import Scratch
from syclink.toolchain.compiler import Compiler


class Summaries:
    """Reads modules on demand. `compiler` is called only if one is SPIR-V."""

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

    @cached_property
    def _reader(self) -> str:
        """What identifies our reader in keys. Another llvmlite would give other digests."""
        spec = importlib.util.find_spec("llvmlite")
        folders = (spec and spec.submodule_search_locations) or []
        return __version__ + "".join(file_digest(f"{folder}/_version.py") for folder in folders)

    def bitcode(self, module: Module) -> bytes:
        """Return a module as bitcode, decompressed or translated from SPIR-V as need be."""
        blob = self._code[module]
        stored = blob.stored()
        digest = hashlib.sha256(stored).hexdigest()
        if self._digests.setdefault(module, digest) != digest:
            raise InputError(module.label, "it changed during the link; link again")
        if blob.deflated:
            return blob.read()
        if not stored.startswith(markers.SPIRV_MAGIC):
            return stored

        def convert() -> bytes:
            with Scratch() as folder:
                failure = f"{module.label}: its SPIR-V cannot be read"
                return self._compiler().bitcode_tools(folder, failure).from_spirv(stored)

        key = key_of("spirv", digest, self._compiler().producer)
        return self._cache.get_or_make(MODULES, key, convert, f"bitcode of {module.label}")

    def load(self, modules: Iterable[Module]) -> None:
        """Summarize these modules in parallel, but for those whose summaries the cache has."""
        missing: dict[str, list[Module]] = {}
        for module in modules:
            if module in self._summaries:
                continue
            stored = self._code[module].stored()
            self._digests[module] = hashlib.sha256(stored).hexdigest()
            converter = self._compiler().producer if stored.startswith(markers.SPIRV_MAGIC) else ""
            key = key_of("summary", self._digests[module], self._reader, converter)
            if cached := self._cache.get(MODULES, key, f"summary of {module.label}"):
                self._summaries[module] = summary.decode(cached)
            else:
                missing.setdefault(key, []).append(module)
        if missing:
            self._parse(missing)

    def _parse(self, missing: dict[str, list[Module]]) -> None:
        from syclink.formats import bitcode

        jobs = []
        for module, *_ in missing.values():
            blob = self._code[module]
            if blob.deflated or blob.view().startswith(markers.SPIRV_MAGIC):
                code = self.bitcode(module)  # here, where an error keeps its own words
                blob = Blob(module.label, "", 0, len(code), code)
            jobs.append(bitcode.Job(module.label, blob.size, blob.read))
        results = bitcode.summarize_all(jobs, self._jobs)
        for (key, modules), encoded in zip(missing.items(), results, strict=True):
            self._cache.put(MODULES, key, encoded)
            self._summaries.update(dict.fromkeys(modules, summary.decode(encoded)))
        self._progress.parsed += len(jobs)

    def summary(self, module: Module) -> Summary:
        if module not in self._summaries:
            self.load([module])
        return self._summaries[module]
