"""Builds a plan's units and device interfaces, through the cache."""

import json
import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from syclink import __version__, cache, process
from syclink.errors import ToolError
from syclink.formats import elf, markers
from syclink.formats.elf_writer import NewSection, write_object
from syclink.formats.files import View
from syclink.plan.findings import some_of
from syclink.plan.model import Code, Unit
from syclink.run.progress import Progress
from syclink.run.world import LinkWorld
from syclink.scratch import new_folder, remove_folder, write_file
from syclink.toolchain import builtins
from syclink.toolchain.bitcode_tools import Linker
from syclink.toolchain.pipeline import unit_flags

_BASE_MEMORY = 400 << 20
_MEMORY_PER_INSTRUCTION = 10 << 10


class Built(NamedTuple):
    path: str
    size: int
    messages: str
    """The backend's warnings, kept so that a cached unit repeats them."""
    dropped: list[str]


class Builder:
    """With a launcher, `folder` must be on a file system that its machines share."""

    def __init__(self, world: LinkWorld, folder: str, progress: Progress) -> None:
        self._world = world
        self._folder = folder
        self._progress = progress

    def _flags(self, unit: Unit) -> list[str]:
        own = unit_flags(unit.code.target, unit.split, bool(unit.imports), bool(unit.exports))
        return [*self._world.pipeline(unit.code.target).flags, *own]

    def _key(self, code: Code, *more: str) -> str:
        fallbacks = builtins.fallback_identity() if code.fallbacks else ""
        return cache.key_of(__version__, code.digest, fallbacks, *more)

    def key(self, unit: Unit) -> str:
        identity = self._world.pipeline(unit.code.target).identity
        return self._key(unit.code, identity, *self._flags(unit))

    def build(self, units: Sequence[Unit]) -> list[Built]:
        """In the order of `units`, whatever order they were built in."""
        self._progress.total += len(units)
        results: dict[str, Built] = {}
        missing = []
        for unit in units:
            if entry := self._world.store.get(cache.UNITS, self.key(unit)):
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

            entry = self._world.store.get_or_make(cache.UNITS, self.key(unit), make)
            results[unit.name] = self._unpack(unit, entry)
            self._progress.count(unit.name, built=bool(made))

        if missing:
            self._schedule(missing, obtain)
        return [results[unit.name] for unit in units]

    def _schedule(self, units: list[Unit], obtain: Callable[[Unit], None]) -> None:
        from syclink.run import jobserver, scheduler

        settings = self._world.settings
        tasks = [
            scheduler.Task(
                partial(obtain, unit),
                unit.seconds,
                _BASE_MEMORY + _MEMORY_PER_INSTRUCTION * unit.weight,
            )
            for unit in units
        ]
        try:
            if settings.launcher:  # the work is elsewhere, so this machine's limits do not apply
                scheduler.run_all(tasks, settings.jobs, float("inf"), None)
            else:
                tokens = jobserver.Jobserver.connect(os.environ)
                scheduler.run_all(tasks, settings.jobs, scheduler.available_memory(), tokens)
        finally:
            self._progress.clear()

    def bitcode(self, code: Code, what: str) -> bytes:
        """For a device interface or a prelinked member."""
        key = self._key(code, "bitcode", self._world.producer)
        make = partial(self._extract, code, f"{what} could not be made for {code.target}")
        return self._world.store.get_or_make(cache.MODULES, key, lambda: self._in_own_folder(make))

    def _in_own_folder(self, work: Callable[[str], bytes]) -> bytes:
        folder = new_folder(self._folder)
        try:
            return work(folder)
        finally:
            remove_folder(folder)

    def _extract(self, code: Code, failure: str, folder: str) -> bytes:
        compiler, modules = self._world.compiler, self._world.modules
        slices = []
        for module, roots in code.slices:
            is_whole = len(roots) == len(modules.summary(module).entries)
            slices.append((modules.bitcode(module), None if is_whole else roots))
        private = list(map(modules.bitcode, code.copied))
        for symbol in code.fallbacks:
            key = cache.key_of(
                builtins.fallback_identity(), symbol, str(code.target), compiler.producer
            )
            make = partial(builtins.compile_fallback, compiler, symbol, code.target, folder)
            private.append(self._world.store.get_or_make(cache.MODULES, key, make))
        return Linker(compiler, folder, failure).extract(slices, private)

    def _compile(self, unit: Unit, folder: str) -> bytes:
        from syclink.formats.images import read_images

        target, compiler = unit.code.target, self._world.compiler
        pipeline = self._world.pipeline(target)
        files = some_of(piece.module.label for piece in unit.code.slices)
        failure = f"unit {unit.name} ({files}) failed to link for {target}"
        if pipeline.missing_tools and not self._world.settings.launcher:
            tools = some_of(map(os.path.basename, pipeline.missing_tools))
            raise ToolError(f"{failure}: {tools} is not installed; see `syclink doctor`")
        bitcode = self._extract(unit.code, failure, folder)
        bundles = [
            NewSection(markers.BUNDLE + pipeline.bundle_id, elf.SHF_EXCLUDE, bitcode),
            NewSection(f"{markers.BUNDLE}host-x86_64-unknown-linux-gnu", elf.SHF_EXCLUDE, b"\0"),
        ]
        source = write_file(folder, "device.o", write_object(bundles))
        output = os.path.join(folder, "unit.o")
        launcher = self._world.settings.launcher
        command = [*launcher, compiler.path, *self._flags(unit), source, "-o", output]
        environment = compiler.environment | ({} if launcher else {"TMPDIR": folder})
        result = process.capture(command, environment).check(failure)
        if not os.path.isfile(output):
            raise ToolError(f"{failure}: {command[0]} wrote no output\n{result.messages}".strip())
        with open(output, "rb") as file:
            content = file.read()
        # The promise is kept here: whatever the reason, a kernel that is not in an image is named.
        images = read_images(elf.Elf(View.of_bytes(content, f"unit {unit.name}")))
        present = {entry for image in images for entry in image.entries}
        dropped = [name for name, _ in unit.kernels if name not in present]
        return json.dumps([result.messages, dropped]).encode() + b"\n" + content

    def _unpack(self, unit: Unit, entry: bytes) -> Built:
        """Copied out of the cache, which another link may trim while the linker reads."""
        header, _, content = entry.partition(b"\n")
        path = os.path.join(self._folder, f"unit-{self.key(unit)}.o")
        with open(path, "wb") as file:
            file.write(content)
        return Built(path, len(content), *json.loads(header))
