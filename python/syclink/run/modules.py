"""The bitcode and the summaries of a link's modules, through the cache."""

import hashlib
import importlib.util
from collections.abc import Callable, Iterable
from functools import cached_property

from syclink import __version__, cache
from syclink.errors import InputError
from syclink.formats import markers, summary
from syclink.formats.summary import Summary
from syclink.plan.model import Module
from syclink.run.catalog import Blob
from syclink.scratch import Scratch
from syclink.toolchain.bitcode_tools import Linker
from syclink.toolchain.compiler import Compiler, fingerprint


class Modules:
    def __init__(
        self,
        code: dict[Module, Blob],
        store: cache.Cache,
        compiler: Callable[[], Compiler],
        jobs: int,
    ) -> None:
        self._code = code
        self._store = store
        self._compiler = compiler
        self._jobs = jobs
        self._summaries: dict[Module, Summary] = {}
        self._digests: dict[Module, str] = {}
        self.parsed = 0

    @cached_property
    def _reader(self) -> str:
        """Another llvmlite prints other text, and so gives other digests. Asked without import."""
        spec = importlib.util.find_spec("llvmlite")
        folders = (spec and spec.submodule_search_locations) or []
        return __version__ + "".join(fingerprint(f"{folder}/_version.py") for folder in folders)

    def bitcode(self, module: Module) -> bytes:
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
                return Linker(self._compiler(), folder, failure).from_spirv(stored)

        key = cache.key_of("spirv", digest, self._compiler().producer)
        return self._store.get_or_make(cache.MODULES, key, convert)

    def load(self, modules: Iterable[Module]) -> None:
        """Summarize many at once, in parallel. What the cache has is not parsed."""
        missing: dict[str, list[Module]] = {}
        for module in modules:
            if module in self._summaries:
                continue
            stored = self._code[module].stored()
            self._digests[module] = hashlib.sha256(stored).hexdigest()
            converter = self._compiler().producer if stored.startswith(markers.SPIRV_MAGIC) else ""
            key = cache.key_of("summary", self._digests[module], self._reader, converter)
            if cached := self._store.get(cache.MODULES, key):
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
            self._store.put(cache.MODULES, key, encoded)
            self._summaries.update(dict.fromkeys(modules, summary.decode(encoded)))
        self.parsed += len(jobs)

    def summary(self, module: Module) -> Summary:
        if module not in self._summaries:
            self.load([module])
        return self._summaries[module]
