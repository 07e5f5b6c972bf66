"""Runs the compiler's device link.

A link whose units are all cached needs only their identity, so the rest is imported late.
"""

import os
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING

from syclink.cache.keys import file_stamp
from syclink.errors import CHANGED, InputError, ToolError, some_of
from syclink.targets.target import NVIDIA_GPU, DeviceTarget
from syclink.toolchain.identity.ingredients import CONTENT, Ingredients
from syclink.toolchain.link.pipeline import Pipeline, UnitKind, for_pieces
from syclink.toolchain.probe.compiler import Compiler

if TYPE_CHECKING:
    from syclink.toolchain.link.prepared_libraries import PreparedLibraries


def _suits_tables(folder: str) -> bool:
    """Say whether a folder's path is free of the separators in the tools' tables and lists."""
    return not set(folder) & set(",|\n")


class DeviceLinker:
    """Runs device links with one compiler and the flags of one link."""

    def __init__(self, compiler: Compiler, pipeline_of: Callable[[UnitKind], Pipeline]) -> None:
        self._compiler = compiler
        self.pipeline = cache(lambda unit: for_pieces(pipeline_of(unit), unit))
        """Returns the pipeline for a kind of unit."""

    @cached_property
    def _libraries(self) -> "PreparedLibraries":
        from syclink.toolchain.link.prepared_libraries import PreparedLibraries

        return PreparedLibraries(self._compiler)

    def _ready_pipeline(self, unit: UnitKind, launcher: Sequence[str], failure: str) -> Pipeline:
        """Return a unit's pipeline. Raise if a tool is missing, unless a job launcher runs it."""
        pipeline = self.pipeline(unit)
        if pipeline.missing_tools and not launcher:
            tools = some_of(map(os.path.basename, pipeline.missing_tools))
            raise ToolError(f"{failure}: {tools} is not installed; see `syclink doctor`")
        return pipeline

    def prepare(self, target: DeviceTarget) -> None:
        """Do the work that all of a target's units share."""
        if steps := self.pipeline(UnitKind(target)).steps:
            self._libraries.prepared(steps, f"the device libraries for {target} cannot be read")

    def identity(self, unit: UnitKind, folder: str = "") -> str:
        """Hash everything but a unit's code that determines what is built in `folder`."""
        return self.pipeline(unit).identity + ("" if _suits_tables(folder) else " by the driver")

    def ingredients(self, unit: UnitKind, folder: str) -> Ingredients:
        """List what `identity` hashes, by the names that `--explain` shows."""
        route = {} if _suits_tables(folder) else {"the driver's own link": (CONTENT, ["used"])}
        return self.pipeline(unit).ingredients | route

    def link(
        self, unit: UnitKind, bitcode: bytes, launcher: Sequence[str], folder: str, failure: str
    ) -> tuple[bytes, str]:
        """Link a unit's bitcode. Return an object with its images, and the tools' warnings."""
        from syclink.toolchain.link.driver_route import link_with_driver
        from syclink.toolchain.link.step_runner import StepRunner

        pipeline = self._ready_pipeline(unit, launcher, failure)
        if pipeline.steps is None or not _suits_tables(folder):
            if not pipeline.bundle_id:  # -fsycl-link cannot repeat a compile's steps
                raise ToolError(f"{failure}: the name of {folder} does not suit the tools")
            return link_with_driver(
                self._compiler, pipeline, unit.target, bitcode, launcher, folder, failure
            )
        is_local = pipeline.is_for_this_processor
        runner = StepRunner(self._compiler, launcher, folder, failure, is_local)
        jobs = runner.split(pipeline.steps, self._libraries, bitcode, unit.target)
        content = runner.finish(pipeline.steps, jobs)
        return content, pipeline.warnings + runner.messages

    def require_unchanged(self, unit: UnitKind) -> None:
        """Raise if a file that an option names has changed since it was hashed into the key."""
        for path, stamp in self.pipeline(unit).named_files.items():
            if file_stamp(path) != stamp:
                raise InputError(path, CHANGED)

    def link_together(
        self,
        parts: Sequence[tuple[UnitKind, bytes]],
        launcher: Sequence[str],
        folder: str,
        failure: str,
    ) -> tuple[bytes, str]:
        """Link the same kernels for one vendor's architectures, given each unit and its bitcode.

        Return one object, and the tools' warnings. If a kernel's images cannot be merged, the one
        that the runtime falls back on comes last for NVIDIA, and first for AMD.
        """
        if len(parts) == 1:
            return self.link(*parts[0], launcher, folder, failure)
        from syclink.toolchain.link import merged_images
        from syclink.toolchain.link.driver_route import join_objects
        from syclink.toolchain.link.step_runner import StepRunner

        parts = sorted(parts, key=lambda part: merged_images.fallback_first(part[0].target))
        pipelines = [self._ready_pipeline(unit, launcher, failure) for unit, _ in parts]
        steps = [p.steps for p in pipelines if p.steps and merged_images.can_merge(p.steps)]
        if len(steps) < len(parts) or not _suits_tables(folder):
            ordered = parts[::-1] if parts[0][0].target.family == NVIDIA_GPU else parts
            linked = [self.link(*part, launcher, folder, failure) for part in ordered]
            content = join_objects(self._compiler, [each for each, _ in linked], folder, failure)
            return content, "".join(dict.fromkeys(messages for _, messages in linked))

        runner = StepRunner(self._compiler, launcher, folder, failure)
        architectures = [
            runner.split(each, self._libraries, bitcode, unit.target)
            for each, (unit, bitcode) in zip(steps, parts, strict=True)
        ]
        runner.start([job for jobs in architectures for job in jobs])
        content = runner.finish(steps[0], merged_images.merge(architectures))
        warnings = "".join(dict.fromkeys(pipeline.warnings for pipeline in pipelines))
        return content, warnings + runner.messages
