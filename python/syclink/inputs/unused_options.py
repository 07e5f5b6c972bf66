"""Finds the backend options that cannot take effect in a link."""

import shlex
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from syclink.driver import ocloc_options
from syclink.driver.device_flags import DeviceFlags
from syclink.errors import some_of
from syclink.linkline import response
from syclink.plan.backend_options import recorded_options
from syclink.plan.findings import Finding, finding
from syclink.plan.model import Facts, Plan, Request
from syclink.settings import Settings
from syclink.targets.compat import serving
from syclink.targets.intel_devices import parse_intel_devices
from syclink.targets.tables import INTEL_GPU_NAMES
from syclink.targets.target import CPU, SPIR64_GEN, DeviceTarget, names

if TYPE_CHECKING:
    from syclink.formats.images.coverage import MadeFor

_NAME = "unused-backend-options"
_INSTRUCTION_SETS = ("-march=sse4.2", "-march=avx", "-march=avx2", "-march=avx512")


def unused_options(
    settings: Settings, request: Request, facts: Facts, plan: Plan, output: str
) -> Iterator[Finding]:
    """Report the options for targets that are not linked, and those for finished images."""
    if plan.units:
        yield from _for_other_targets(settings.device, request, facts, plan, output)
    flags = settings.device.with_options(request.profile_options)
    finished: dict[str, list[str]] = {}
    for label, target, made_for in _finished_images(request, facts, plan):
        for option in _not_applied(flags, target, made_for):
            finished.setdefault(f"{shlex.join(option)} for {target}", []).append(label)
    for text, files in finished.items():
        yield finding(
            _NAME,
            f"{text} has no effect on {some_of(files)}",
            files,
            why="its images are finished: the backend ran in a compile with -fno-sycl-rdc, or in "
            "an -fsycl-link step",
            fix="give the options to that command, with -Xsycl-target-backend",
        )


def _for_other_targets(
    flags: DeviceFlags, request: Request, facts: Facts, plan: Plan, output: str
) -> Iterator[Finding]:
    present = set(plan.targets)
    # A static library that Syclink 0.1.0 installed passes on its options, for all its targets.
    offered = present | {m.target for each in request.sources if each.archive for m in each.modules}
    unused = {
        (str(each), str(each.target), output): present for each in flags.unused_options(offered)
    }
    devices = ocloc_options.device_list(flags._replace(per_target=()).backend_words(SPIR64_GEN))
    if devices and not any(target.is_intel_gpu for target in offered):
        unused[f"-Xs '-device {devices}'", "an Intel GPU", output] = present
    for source in (each for each in plan.sources if each.taken and each.modules):
        if options := recorded_options(source.modules[0], facts):
            own = {module.target for module in source.modules}
            # The link may leave out some of a library's targets, and so their options.
            for each in flags._replace(per_target=()).with_options(options).unused_options(own):
                unused[str(each), str(each.target), source.archive or output] = own
    for (option, target, file), targets in unused.items():
        yield finding(
            _NAME,
            f"{option} has no effect: {file} has no code for {target}",
            [file],
            built_for=names(targets),
            fix="name the target that the options are meant for, or drop them",
        )


def _finished_images(
    request: Request, facts: Facts, plan: Plan
) -> Iterator[tuple[str, DeviceTarget, "MadeFor"]]:
    for module in (unit.code.slices[0].module for unit in plan.units if unit.finished):
        if found := facts.summary(module).made_for:
            yield module.label, module.target, found
    for each in request.separate_links:
        from syclink.formats.images.coverage import made_for

        for target in sorted({target for image in each.images for target in image.targets}):
            yield each.label, target, made_for(i for i in each.images if target in i.targets)


def _not_applied(
    flags: DeviceFlags, target: DeviceTarget, images: "MadeFor"
) -> Iterator[Sequence[str]]:
    """Yield the options that finished images were not built with.

    The driver's flags are often given to the compile too, so they count only if the images show
    otherwise. No compile takes ours, so those count unless the images show that they were applied.
    """
    ours = {w for f in flags.for_target(target) if f.is_ours for w in response.split(f.value)}
    is_recorded = target.is_intel_gpu and SPIR64_GEN not in images.devices
    for option in ocloc_options.grouped(flags.backend_words(target)) if images.devices else ():
        name, value = option[0], "".join(option[1:])
        if name == ocloc_options.DEVICE and is_recorded:
            # Which GPUs of a range or a generation exist is for ocloc to say.
            items = map(parse_intel_devices, value.split(","))
            known = (
                each[0] for each in items if len(each) == 1 and each[0].arch in INTEL_GPU_NAMES
            )
            is_missing = target == SPIR64_GEN and not all(serving(g, images.devices) for g in known)
        elif name == ocloc_options.BUILD_OPTIONS and is_recorded:
            is_missing = not images.options.issuperset(value.split())
        else:
            is_shown = target == CPU and name in _INSTRUCTION_SETS
            is_missing = (name in ours or is_shown) and name not in images.options
        if is_missing:
            yield option
