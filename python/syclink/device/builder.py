"""Builds a plan's units and its device interface, through the cache."""

import contextlib
import json
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from syclink import process
from syclink.cache.entries import UNITS
from syclink.cache.keys import key_of
from syclink.device import scheduler
from syclink.device.extraction import Extractor
from syclink.driver import flag_table
from syclink.driver.recorded_options import has_own_targets
from syclink.errors import ToolError, some_of
from syclink.formats.files import View
from syclink.formats.images.launch import ImageCode, codes_by_kernel
from syclink.formats.images.rivals import rivalries
from syclink.formats.stored import interface
from syclink.inputs.summaries import Summaries
from syclink.plan.checks.images import lost_variable
from syclink.plan.checks.targets import UNSERVED, unserved_by_images
from syclink.plan.findings import Finding
from syclink.plan.model import Batch, Plan
from syclink.plan.showing import explain
from syclink.plan.units.virtual_functions import set_suffix
from syclink.progress import UNIT, Progress
from syclink.resources import machine
from syclink.resources.idle_cores import IdleCores
from syclink.scratch import write_to
from syclink.settings import Settings
from syclink.targets.target import NVIDIA_GPU, DeviceTarget
from syclink.toolchain.link.device_linker import DeviceLinker
from syclink.toolchain.probe.compiler import Compiler

if TYPE_CHECKING:
    from syclink.device.cluster import Cluster

_MOST_READERS = 4
_BASE_MEMORY = 400 << 20
_MEMORY_PER_INSTRUCTION = 10 << 10

Work = Callable[[], None]


class Built(NamedTuple):
    """The object that a batch of units was built into."""

    batch: Batch
    key: str
    path: str
    size: int
    messages: str
    """The backend's warnings, stored so that a cached unit prints them again."""
    dropped: list[list[str]]
    """For each unit, the kernels that are in none of its images."""
    undefined: list[list[str]]
    """For each unit, the symbols that its images need and nothing supplies."""
    lost_variables: list[str]
    """The unique IDs of the device globals that its images list, but lack."""
    codes: list[tuple[ImageCode, list[str]]]
    """The code and the kernels of each image that has any, in the order of registration."""
    image_count: int


class DeviceObjects(NamedTuple):
    """What the device link gives the host link."""

    objects: list[Built]
    interface: bytes
    """Empty unless the output is a shared library that exports device code."""
    record: bytes
    """The kernel record, or empty if the output has an interface, or no kernels."""
    findings: list[Finding]


def _seconds(batch: Batch) -> float:
    return sum(unit.seconds for unit in batch)


class Builder:
    """Builds units into `folder`. A job launcher's machines must be able to see that folder."""

    def __init__(
        self,
        summaries: Summaries,
        compiler: Compiler,
        linker: DeviceLinker,
        settings: Settings,
        folder: str,
        progress: Progress,
        output: str = "a.out",
    ) -> None:
        self._output = output
        self._summaries = summaries
        self._compiler = compiler
        self._linker = linker
        self.extractor = Extractor(summaries, compiler)
        self._settings = settings
        self._cache = compiler.cache
        self._folder = folder
        self._progress = progress
        self._saves_files = settings.has_flag(flag_table.SAVES)

    def _key(self, batch: Batch) -> str:
        codes = (self.extractor.key(unit.code) for unit in batch)
        tools = (self._linker.identity(u.kind, self._folder) for u in batch if not u.finished)
        return key_of(*codes, *tools)

    def is_cached(self, batch: Batch) -> bool:
        return not self._saves_files and self._cache.has(UNITS, self._key(batch))

    def build_objects(self, plan: Plan) -> DeviceObjects:
        """Build a plan's units and interface, print backend warnings, and report missing code."""
        encoded: list[bytes] = []
        extra = [lambda: encoded.append(self._interface(plan))] if plan.exports else []
        built = self.build(plan.batches, extra)
        for messages in dict.fromkeys(result.messages for result in built):
            sys.stderr.write(messages)
        findings = [each for result in built for each in self._faults(result)]
        findings += self._unserved(plan, built)
        offers = {target: offer for target, offer in plan.record.items() if offer.kernels}
        record = interface.Interface(self._compiler.producer, offers)
        content = interface.encode(record) if offers else b""
        return DeviceObjects(built, b"".join(encoded), content, findings)

    def _unserved(self, plan: Plan, built: list[Built]) -> Iterator[Finding]:
        """Report the kernels whose images turn out not to run on a named target."""
        if not any(t.is_intel_gpu or t.family == NVIDIA_GPU for t in plan.named_targets):
            return
        origins = {
            name: module.label
            for unit in plan.units
            for name, module in unit.kernels
            if not has_own_targets(self._summaries.summary(module).backend_options)
        }
        for result in built:  # these are reported already
            for name in (name for names in result.dropped for name in names):
                origins.pop(name, None)
        codes = codes_by_kernel(pair for result in built for pair in result.codes)
        reported = {file for each in plan.findings if each.name in UNSERVED for file in each.files}
        findings = unserved_by_images(codes, origins, plan.named_targets)
        yield from (each for each in findings if reported.isdisjoint(each.files))

    def _faults(self, result: Built) -> Iterator[Finding]:
        summary_of = self._summaries.summary
        rows = zip(result.batch, result.dropped, result.undefined, strict=True)
        for unit, dropped, undefined in rows:
            origins = dict(unit.kernels)
            for name in dropped:
                yield explain.dropped_kernel(name, origins[name], unit, summary_of)
            for name in (name for name in undefined if name not in unit.may_lack):
                yield explain.undefined_in_image(name, unit, summary_of)
        first = result.batch[0]
        files = [piece.module.label for piece in first.code.slices]
        for name in result.lost_variables:
            yield lost_variable(name, files, first.code.target)
        for rivalry in rivalries(codes_by_kernel(result.codes)) if result.batch[1:] else ():
            yield explain.unmerged_images(result.batch, rivalry)

    def build(self, batches: Sequence[Batch], extra: Sequence[Work] = ()) -> list[Built]:
        """Fetch each batch from the cache or build it. The results are in the same order.

        The `extra` work has the lowest priority: it runs in the first job slot that no batch needs.
        """
        self._progress.total += sum(map(len, batches))
        keys = list(map(self._key, batches))
        results = {} if self._saves_files else self._reuse(batches, keys)
        missing = [index for index in range(len(batches)) if index not in results]
        self._cache.count(hits=len(results), misses=len(missing))
        if missing:
            missing.sort(key=lambda index: -_seconds(batches[index]))  # request the slowest first
            built = self._obtain_all([(batches[index], keys[index]) for index in missing], extra)
            results |= zip(missing, built, strict=True)
        for work in () if missing else extra:
            work()
        return [results[index] for index in range(len(batches))]

    def _reuse(self, batches: Sequence[Batch], keys: Sequence[str]) -> dict[int, Built]:
        """Unpack the batches that the local cache has, and return them by index."""
        results: dict[int, Built] = {}

        def read(indexes: Sequence[int]) -> None:
            for index in indexes:
                batch, key = batches[index], keys[index]
                if found := self._cache.get(UNITS, key, batch[0].name):
                    results[index] = self._unpack(batch, key, found)
                    self._progress.count_reused(len(batch))
                    if self._uses_remote(batch) and self._cache.remote:  # it may lack the entry
                        self._cache.remote.store(UNITS, key, found, unless_present=True)

        # Checksums and copies take the time, and they run outside the interpreter's lock.
        present = [index for index, key in enumerate(keys) if self._cache.has(UNITS, key)]
        readers = min(self._settings.jobs, _MOST_READERS, len(present))
        shares = (partial(read, present[first::readers]) for first in range(readers))
        scheduler.run_all([scheduler.Task(share, 0, 0) for share in shares], readers, 0, None)
        return results

    def _uses_remote(self, batch: Batch) -> bool:
        """Say whether a batch may use the remote cache. Its key omits tools not installed here."""
        may_fetch = self._cache.remote is not None and not self._saves_files
        return may_fetch and not batch[0].finished and self._has_tools(batch)

    def _has_tools(self, batch: Batch) -> bool:
        return all(u.finished or not self._linker.pipeline(u.kind).missing_tools for u in batch)

    def _obtain_all(self, missing: list[tuple[Batch, str]], extra: Sequence[Work]) -> list[Built]:
        """Fetch or build the batches that the local cache lacks under these keys."""
        from syclink.device.cluster import Cluster
        from syclink.device.history import History

        history = History(self._summaries, self._linker, self._cache, self._folder)
        cluster = Cluster(self._settings.launcher, self._folder, self._progress)
        results: dict[int, Built] = {}

        def task(index: int, batch: Batch, key: str) -> scheduler.Task:
            remote = self._cache.remote if self._uses_remote(batch) else None
            fetch = remote.fetch(UNITS, key, batch[0].name) if remote else None
            # Find the reasons before building, so that no unit is compared with one from this link.
            reasons = history.reasons(batch, key) if self._settings.options.explain else []
            seconds: list[float] = []

            def make() -> bytes:
                entry = remote.result(fetch) if remote and fetch else None
                if entry is None:
                    begun = time.monotonic()
                    entry = self._compile(batch, cluster)
                    seconds.append(time.monotonic() - begun)
                    if remote:
                        remote.store(UNITS, key, entry)
                history.add(batch, key)
                return entry

            def obtain() -> None:
                cached = partial(self._cache.get_or_make, UNITS, key, make, batch[0].name)
                entry = make() if self._saves_files else cached()
                results[index] = self._unpack(batch, key, entry)
                if not seconds:
                    self._progress.count_reused(len(batch), bool(fetch and fetch.content))
                for unit in batch if seconds else ():
                    self._progress.count_built(unit, seconds[0], reasons)
                if fetch:
                    fetch.content = None  # otherwise every fetched unit would stay in memory

            memory = _BASE_MEMORY + _MEMORY_PER_INSTRUCTION * max(unit.weight for unit in batch)
            plain = scheduler.Task(obtain, _seconds(batch), memory)
            if remote and fetch:
                return plain._replace(is_ready=partial(remote.is_done, fetch))
            return plain

        tasks = [task(index, *pair) for index, pair in enumerate(missing)]
        self._schedule(tasks + [scheduler.Task(work, 0, _BASE_MEMORY) for work in extra])
        return [results[index] for index in range(len(missing))]

    def _schedule(self, tasks: list[scheduler.Task]) -> None:
        from syclink.resources.jobserver import Jobserver

        jobs, most = self._settings.jobs, self._settings.max_memory
        if self._settings.launcher:  # the jobs run elsewhere, so this machine's limits do not apply
            scheduler.run_all(tasks, jobs, most, None)
        else:
            idle = IdleCores() if self._settings.only_idle_cores else None
            tokens = Jobserver.connect(os.environ) or idle
            scheduler.run_all(tasks, jobs, min(most, machine.available_memory()), tokens)

    def _interface(self, plan: Plan) -> bytes:
        with self._progress.span("device interface"):
            bitcode = {
                target: self.extractor.for_storage(export.code, "the device interface")
                for target, export in plan.exports.items()
                if export.code
            }
            offers = {target: export.offer for target, export in plan.exports.items()}
            return interface.encode(interface.Interface(self._compiler.producer, offers), bitcode)

    def _compile(self, batch: Batch, cluster: "Cluster") -> bytes:
        """Build a batch, and return its cache entry: a line of JSON, then the object."""
        from syclink.device.gaps import gaps_in

        with contextlib.ExitStack() as stack:
            for unit in batch:
                stack.enter_context(self._progress.span(unit.name, UNIT))
            link = partial(self._link, batch)
            content, messages = cluster.run(link, batch, self._has_tools(batch))
            return json.dumps([messages, *gaps_in(batch, content)]).encode() + b"\n" + content

    def _link(self, batch: Batch, launcher: Sequence[str], folder: str) -> tuple[bytes, str]:
        from syclink.formats.images.property_text import with_terminated_text

        first = batch[0]
        if first.finished:
            return self._summaries.content(first.code.slices[0].module), ""
        if not launcher:
            # The translator's output varies with ASLR if several sources have debug information.
            process.fix_addresses()
        files = some_of(piece.module.label for unit in batch for piece in unit.code.slices)
        targets = " and ".join(str(unit.code.target) for unit in batch)
        failure = f"unit {first.name} ({files}) failed to link for {targets}"
        parts = [(u.kind, self.extractor.for_backend(u.code, folder, failure)) for u in batch]
        try:
            content, messages = self._linker.link_together(parts, launcher, folder, failure)
        except ToolError as error:
            from syclink.toolchain.link.tool_messages import missing_spirv_builtins

            refused = [
                (unit, name)
                for unit in batch
                for name in (*unit.unknown_builtins, *missing_spirv_builtins(str(error)))
                if name in str(error)
            ]
            summary_of = self._summaries.summary
            self._settings.enforce(explain.undefined_in_image(n, u, summary_of) for u, n in refused)
            raise
        if self._saves_files:
            from syclink.device.temporaries import save_temporaries

            save_temporaries(folder, first, self._settings.driver_flags, self._output)
        for unit in batch:
            self._linker.require_unchanged(unit.kind)
        view = View.of_bytes(content, f"unit {first.name}")
        return with_terminated_text(view, set_suffix(first)), messages

    def _unpack(self, batch: Batch, key: str, entry: bytes) -> Built:
        """Write a cache entry's object to our folder, since another link may evict the entry."""
        header = entry[: entry.index(b"\n")]
        content = memoryview(entry)[len(header) + 1 :]
        path = write_to(f"{self._folder}/unit-{key}.o", content)
        messages, dropped, undefined, lost, stored, count = json.loads(header)
        codes = [(_decoded(*code), kernels) for code, kernels in stored]
        size = len(content)
        return Built(batch, key, path, size, messages, dropped, undefined, lost, codes, count)


def _decoded(targets: Any, native: Any, portable: Any, is_compressed: bool) -> ImageCode:
    """Restore an image's code from JSON, in which its tuples became lists."""

    def restored(rows: Any) -> tuple[DeviceTarget, ...]:
        return tuple(DeviceTarget(family, arch, tuple(more)) for family, arch, more in rows)

    return ImageCode(restored(targets), restored(native), restored(portable), is_compressed)
