"""Runs the compiler's device link."""

import os
from collections.abc import Sequence

from syclink.errors import ToolError
from syclink.plan.findings import some_of
from syclink.plan.model import Unit
from syclink.targets.target import DeviceTarget
from syclink.toolchain.device_flags import DeviceFlags
from syclink.toolchain.device_libraries import DeviceLibraries
from syclink.toolchain.driver_route import join_objects, link_with_driver
from syclink.toolchain.pipeline import Pipeline, pipeline_for, unit_flags
from syclink.toolchain.probe import Probe
from syclink.toolchain.step_runner import StepRunner, suits_tables


class DeviceLinker:
    """The compiler with one link's flags."""

    def __init__(self, probe: Probe, flags: DeviceFlags, foreign_driver: bool) -> None:
        self._probe = probe
        self._flags = flags
        self._foreign_driver = foreign_driver
        self._pipelines: dict[tuple[DeviceTarget, tuple[str, ...]], Pipeline] = {}
        self._libraries = DeviceLibraries(probe)

    def _pipeline(self, target: DeviceTarget, own: tuple[str, ...] = ()) -> Pipeline:
        if (target, own) not in self._pipelines:
            found = pipeline_for(self._probe, target, self._flags, self._foreign_driver, own)
            self._pipelines[target, own] = found
        return self._pipelines[target, own]

    def _pipeline_of(self, unit: Unit) -> Pipeline:
        own = unit_flags(unit.code.target, unit.split, bool(unit.imports), bool(unit.exports))
        return self._pipeline(unit.code.target, tuple(own))

    def _ready_pipeline(self, unit: Unit, launcher: Sequence[str], failure: str) -> Pipeline:
        """Return a unit's pipeline, or raise if it lacks a tool. A launcher's machines may not."""
        pipeline = self._pipeline_of(unit)
        if pipeline.missing_tools and not launcher:
            tools = some_of(map(os.path.basename, pipeline.missing_tools))
            raise ToolError(f"{failure}: {tools} is not installed; see `syclink doctor`")
        return pipeline

    def prepare(self, target: DeviceTarget) -> None:
        """Do the work that all of a target's units share."""
        if steps := self._pipeline(target).steps:
            self._libraries.prepared(steps, f"the device libraries for {target} cannot be read")

    def libraries(self, target: DeviceTarget) -> list[str]:
        """List the device libraries that a target's units are linked against."""
        return self._pipeline(target).libraries

    def identity(self, unit: Unit, folder: str = "") -> str:
        """Hash all that decides what a unit is built into in a folder, its code aside."""
        return self._pipeline_of(unit).identity + ("" if suits_tables(folder) else " by the driver")

    def ingredients(self, unit: Unit, folder: str) -> dict[str, list[str]]:
        """List what `identity` hashes, by the names that `--explain` shows."""
        route = {} if suits_tables(folder) else {"the driver's own link": ["used"]}
        return self._pipeline_of(unit).ingredients | route

    def has_tools(self, unit: Unit) -> bool:
        """Say whether this machine has all the tools that a unit needs."""
        return not self._pipeline_of(unit).missing_tools

    def link(
        self, unit: Unit, bitcode: bytes, launcher: Sequence[str], folder: str, failure: str
    ) -> tuple[bytes, str]:
        """Link a unit's bitcode. Return an object with its images, and the tools' warnings."""
        pipeline = self._ready_pipeline(unit, launcher, failure)
        if pipeline.steps is None or not suits_tables(folder):
            return link_with_driver(self._probe, pipeline, bitcode, launcher, folder, failure)
        runner = StepRunner(self._probe, launcher, folder, failure, pipeline.is_for_this_processor)
        jobs = runner.split(pipeline.steps, self._libraries, bitcode)
        content = runner.finish(pipeline.steps, jobs)
        return content, pipeline.warnings + runner.messages

    def link_together(
        self,
        parts: Sequence[tuple[Unit, bytes]],
        launcher: Sequence[str],
        folder: str,
        failure: str,
    ) -> tuple[bytes, str, bool]:
        """Link units, each with its bitcode, that hold the same kernels for NVIDIA architectures.

        Return one object, the tools' warnings, and whether each kernel is in one image that has
        every architecture. A kernel that is not has its oldest architecture's image last, which is
        the one that the runtime takes.
        """
        from syclink.toolchain import nvidia_images

        if len(parts) == 1:
            return *self.link(*parts[0], launcher, folder, failure), True
        parts = sorted(parts, key=lambda part: nvidia_images.age(part[0].code.target))
        pipelines = [self._ready_pipeline(unit, launcher, failure) for unit, _ in parts]
        steps = [p.steps for p in pipelines if p.steps and nvidia_images.can_merge(p.steps)]
        if len(steps) < len(parts) or not suits_tables(folder):
            linked = [self.link(*part, launcher, folder, failure) for part in reversed(parts)]
            content = join_objects(self._probe, [each for each, _ in linked], folder, failure)
            return content, "".join(dict.fromkeys(messages for _, messages in linked)), False
        runner = StepRunner(self._probe, launcher, folder, failure)
        architectures = [
            runner.split(each, self._libraries, bitcode)
            for each, (_, bitcode) in zip(steps, parts, strict=True)
        ]
        runner.start([job for jobs in architectures for job in jobs])
        jobs, is_whole = nvidia_images.merge(architectures)
        content = runner.finish(steps[0], jobs)
        warnings = "".join(dict.fromkeys(pipeline.warnings for pipeline in pipelines))
        return content, warnings + runner.messages, is_whole
