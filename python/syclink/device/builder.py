"""Builds a plan's units and its device interface, through the cache."""

import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from syclink import __version__
from syclink.cache.keys import key_of
from syclink.cache.store import MODULES, UNITS, Cache
from syclink.formats import interface, summary
from syclink.formats.files import View
from syclink.inputs.summaries import Summaries
from syclink.plan import explain
from syclink.plan.findings import Finding, some_of
from syclink.plan.model import Code, Plan, Unit
from syclink.progress import Progress
from syclink.scratch import new_folder, remove_folder
from syclink.settings import Settings
from syclink.toolchain.compiler import Compiler, DeviceLinker

_BASE_MEMORY = 400 << 20
_MEMORY_PER_INSTRUCTION = 10 << 10


class Built(NamedTuple):
    """The object that a unit was built into."""

    path: str
    size: int
    messages: str
    """The backend's warnings, kept so that a cached unit repeats them."""
    dropped: list[str]
    """The unit's kernels that are in none of its images."""
    undefined: list[str]
    """What its images need, and nothing supplies."""


class DeviceObjects(NamedTuple):
    """What the device link gives the host link."""

    units: list[Built]
    interface: bytes
    """Empty unless the output is a shared library that offers device code."""
    findings: list[Finding]


class Builder:
    """Builds into `folder`. With a launcher, its machines must share that folder."""

    def __init__(
        self,
        summaries: Summaries,
        compiler: Compiler,
        linker: DeviceLinker,
        settings: Settings,
        cache: Cache,
        folder: str,
        progress: Progress,
    ) -> None:
        self._summaries = summaries
        self._compiler = compiler
        self._linker = linker
        self._capabilities = compiler.capabilities(linker)
        self._settings = settings
        self._cache = cache
        self._folder = folder
        self._progress = progress

    def _key(self, code: Code, *more: str) -> str:
        fallbacks = self._capabilities.fallback_identity() if code.fallbacks else ""
        return key_of(__version__, code.digest, fallbacks, *more)

    def key(self, unit: Unit) -> str:
        return self._key(unit.code, "" if unit.finished else self._linker.identity(unit))

    def is_cached(self, unit: Unit) -> bool:
        return self._cache.has(UNITS, self.key(unit))

    def build_objects(self, plan: Plan) -> DeviceObjects:
        """Build all that a plan holds, print the backends' warnings, and report what is missing."""
        built = self.build_units(plan.units)
        for messages in dict.fromkeys(result.messages for result in built):
            sys.stderr.write(messages)
        findings = [
            each for pair in zip(plan.units, built, strict=True) for each in self._faults(*pair)
        ]
        return DeviceObjects(built, self._interface(plan) if plan.exports else b"", findings)

    def _faults(self, unit: Unit, result: Built) -> Iterator[Finding]:
        summary_of = self._summaries.summary
        for name, home in unit.kernels if result.dropped else ():
            if name in result.dropped:
                yield explain.dropped_kernel(name, home, unit, summary_of)
        for name in result.undefined:
            if name not in unit.may_lack:
                yield explain.undefined_in_image(name, unit, summary_of, self._capabilities)

    def build_units(self, units: Sequence[Unit]) -> list[Built]:
        """Fetch each unit from the cache or build it. The results are in the order of `units`."""
        self._progress.total += len(units)
        results: dict[str, Built] = {}
        missing = []
        for unit in units:
            if self.is_cached(unit) and (
                entry := self._cache.get(UNITS, self.key(unit), unit.name)
            ):
                results[unit.name] = self._unpack(unit, entry)
                self._progress.count(unit.name, built=False)
            else:
                missing.append(unit)

        def obtain(unit: Unit) -> None:
            made = []

            def make() -> bytes:
                made.append(unit)
                with self._progress.span(unit.name, "unit"):
                    return self._in_own_folder(partial(self._compile, unit))

            entry = self._cache.get_or_make(UNITS, self.key(unit), make, unit.name)
            results[unit.name] = self._unpack(unit, entry)
            self._progress.count(unit.name, built=bool(made))

        if missing:
            self._schedule(missing, obtain)
        return [results[unit.name] for unit in units]

    def _schedule(self, units: list[Unit], obtain: Callable[[Unit], None]) -> None:
        from syclink.device import jobserver, scheduler

        tasks = [
            scheduler.Task(
                partial(obtain, unit),
                unit.seconds,
                _BASE_MEMORY + _MEMORY_PER_INSTRUCTION * unit.weight,
            )
            for unit in units
        ]
        jobs = self._settings.jobs
        try:
            if self._settings.launcher:  # the work is elsewhere, so this machine sets no limits
                scheduler.run_all(tasks, jobs, float("inf"), None)
            else:
                tokens = jobserver.Jobserver.connect(os.environ)
                scheduler.run_all(tasks, jobs, scheduler.available_memory(), tokens)
        finally:
            self._progress.clear()

    def _interface(self, plan: Plan) -> bytes:
        with self._progress.span("device interface"):
            bitcode = {
                target: self.bitcode(export.code, "the device interface")
                for target, export in plan.exports.items()
                if export.code
            }
            offers = {target: export.offer for target, export in plan.exports.items()}
            return interface.encode(interface.Interface(self._compiler.producer, offers), bitcode)

    def bitcode(self, code: Code, what: str) -> bytes:
        """Follow a recipe for bitcode, for a device interface or a prelinked member."""
        # Unlike an image, bitcode shows much that summaries leave out, such as sources' paths.
        pieces = (*code.slices, *code.copied)
        contents = (self._summaries.content_digest(piece.module) for piece in pieces)
        key = self._key(code, "bitcode", self._compiler.producer, *contents)
        failure = f"{what} could not be made for {code.target}"
        make = partial(self._extract, code, False, failure)
        return self._cache.get_or_make(MODULES, key, lambda: self._in_own_folder(make), what)

    def _in_own_folder(self, work: Callable[[str], bytes]) -> bytes:
        folder = new_folder(self._folder)
        try:
            return work(folder)
        finally:
            remove_folder(folder)

    def _extract(self, code: Code, is_final: bool, failure: str, folder: str) -> bytes:
        """Join a recipe's slices. Final code has no aliases: the compiler would lose them."""
        from syclink.formats.llvm import edit

        slices = [
            edit.select(View.of_bytes(self._summaries.content(module), module.label), keep)
            for module, keep in (*code.slices, *code.copied)
        ]
        fallback = self._capabilities.fallback_bitcode
        fallbacks = [fallback(symbol, code.target, folder) for symbol in code.fallbacks]
        joined = self._compiler.bitcode_tools(folder, failure).join(slices, fallbacks)
        called = {
            name
            for piece in code.copied
            for name, linkage in piece.keep.items()
            if linkage != summary.INTERNAL
        }
        return edit.finish(View.of_bytes(joined, failure), called, flatten=is_final)

    def _compile(self, unit: Unit, folder: str) -> bytes:
        """Build a unit, and return its cache entry: a line of JSON, then the object."""
        from syclink.device.gaps import gaps_in

        files = some_of(piece.module.label for piece in unit.code.slices)
        failure = f"unit {unit.name} ({files}) failed to link for {unit.code.target}"
        if unit.finished:
            content, messages = self._summaries.content(unit.code.slices[0].module), ""
        else:
            bitcode = self._extract(unit.code, True, failure, folder)
            launcher = self._settings.launcher
            content, messages = self._linker.link(unit, bitcode, launcher, folder, failure)
        return json.dumps([messages, *gaps_in(unit, content)]).encode() + b"\n" + content

    def _unpack(self, unit: Unit, entry: bytes) -> Built:
        """Write an entry's object to our folder, since another link may trim the cache."""
        header, _, content = entry.partition(b"\n")
        path = os.path.join(self._folder, f"unit-{self.key(unit)}.o")
        with open(path, "wb") as file:
            file.write(content)
        return Built(path, len(content), *json.loads(header))
