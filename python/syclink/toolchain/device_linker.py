"""Runs the compiler's device link."""

import os
from collections.abc import Sequence

from syclink import process
from syclink.cache.keys import key_of
from syclink.errors import ToolError
from syclink.formats import elf, markers
from syclink.formats.elf_writer import NewSection, write_object
from syclink.plan.findings import some_of
from syclink.plan.model import Unit
from syclink.scratch import write_file
from syclink.targets.target import DeviceTarget
from syclink.toolchain.device_flags import DeviceFlags
from syclink.toolchain.pipeline import Pipeline, pipeline_for, unit_flags
from syclink.toolchain.probe import Probe

_HOST_BUNDLE = "host-x86_64-unknown-linux-gnu"


class DeviceLinker:
    """The compiler with one link's flags."""

    def __init__(self, probe: Probe, flags: DeviceFlags, foreign_driver: bool) -> None:
        self._probe = probe
        self._flags = flags
        self._foreign_driver = foreign_driver
        self._pipelines: dict[DeviceTarget, Pipeline] = {}

    def _pipeline(self, target: DeviceTarget) -> Pipeline:
        if target not in self._pipelines:
            found = pipeline_for(self._probe, target, self._flags, self._foreign_driver)
            self._pipelines[target] = found
        return self._pipelines[target]

    def libraries(self, target: DeviceTarget) -> list[str]:
        """List the device libraries that a target's units are linked against."""
        return self._pipeline(target).libraries

    def _unit_flags(self, unit: Unit) -> list[str]:
        own = unit_flags(unit.code.target, unit.split, bool(unit.imports), bool(unit.exports))
        return [*self._pipeline(unit.code.target).flags, *own]

    def identity(self, unit: Unit) -> str:
        """Hash all that decides what a unit is built into, its code aside."""
        return key_of(self._pipeline(unit.code.target).identity, *self._unit_flags(unit))

    def link(
        self, unit: Unit, bitcode: bytes, launcher: Sequence[str], folder: str, failure: str
    ) -> tuple[bytes, str]:
        """Link a unit's bitcode. Return an object with its images, and the tools' warnings."""
        pipeline = self._pipeline(unit.code.target)
        if pipeline.missing_tools and not launcher:
            tools = some_of(map(os.path.basename, pipeline.missing_tools))
            raise ToolError(f"{failure}: {tools} is not installed; see `syclink doctor`")
        bundles = [
            NewSection(markers.BUNDLE + pipeline.bundle_id, elf.SHF_EXCLUDE, bitcode),
            NewSection(markers.BUNDLE + _HOST_BUNDLE, elf.SHF_EXCLUDE, b"\0"),
        ]
        source = write_file(folder, "device.o", write_object(bundles))
        output = os.path.join(folder, "unit.o")
        command = [*launcher, self._probe.path, *self._unit_flags(unit), source, "-o", output]
        environment = self._probe.environment | ({} if launcher else {"TMPDIR": folder})
        result = process.capture(command, environment).check(failure)
        if not os.path.isfile(output):
            raise ToolError(f"{failure}: {command[0]} wrote no output\n{result.messages}".strip())
        with open(output, "rb") as file:
            return file.read(), result.messages
