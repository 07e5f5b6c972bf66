"""Interprets backend options for the planner, to which they are opaque text."""

import shlex
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from syclink.driver import ocloc_options, recorded_options
from syclink.driver.device_flags import DeviceFlags, backend_flag
from syclink.formats.images.coverage import MadeFor
from syclink.formats.images.table import Image
from syclink.linkline import response
from syclink.targets.compat import serving
from syclink.targets.intel_devices import gpus_that_load, parse_intel_devices
from syclink.targets.tables import INTEL_GPU_NAMES
from syclink.targets.target import CPU, SPIR64, SPIR64_GEN, DeviceTarget

Options = tuple[str, ...]
"""Values of --backend-options, with the canonical names of their targets."""
_PROCESSOR = "-march="
_OLDEST_FIRST = "sse4.2 wsm avx snb ivyb avx2 bdw skylake cfl adl avx512 skx clk icl icx spr gnr"
_INSTRUCTION_SETS = ("-march=sse4.2", "-march=avx", "-march=avx2", "-march=avx512")


class BackendOptions(NamedTuple):
    """The backend options on a link's command."""

    flags: DeviceFlags = DeviceFlags()
    own: Options = ()
    """Those that apply to every unit."""
    profile: Options = ()
    """Those that come with Meson's dependencies. They may be meant for a static library alone."""
    gen_devices: tuple[DeviceTarget, ...] = ()

    def gen_images(self, recorded: Options) -> MadeFor:
        """Say what the images of spir64_gen code with these recorded options will be made for."""
        devices = self.gen_devices or DeviceFlags().with_options(recorded).gen_devices
        words = self.flags.with_options(recorded).backend_words(SPIR64_GEN)
        gpus = gpus_that_load(devices, is_archive=len(devices) > 1)
        return MadeFor(gpus, frozenset(), ocloc_options.EXCLUDE_IR not in words)

    def unused(self, targets: Collection[DeviceTarget]) -> Iterator[tuple[str, str]]:
        """Yield each option that applies to none of these targets, and what it is meant for."""
        yield from ((str(each), str(each.target)) for each in self.flags.unused_options(targets))
        for_all = self.flags._replace(per_target=())
        if for_all.gen_device_list and not any(target.is_intel_gpu for target in targets):
            yield f"-Xs '-device {for_all.gen_device_list}'", "an Intel GPU"

    def unused_among(
        self, recorded: Options, targets: Collection[DeviceTarget]
    ) -> Iterator[tuple[str, str]]:
        """Do as `unused` does, for the options that an object recorded."""
        flags = self.flags._replace(per_target=()).with_options(recorded)
        return ((str(each), str(each.target)) for each in flags.unused_options(targets))

    def not_applied(self, target: DeviceTarget, images: MadeFor) -> Iterator[str]:
        """Yield the options that finished images were not built with.

        The driver's flags are often given to the compile too, so they count only if the images show
        otherwise. No compile takes ours, so those count unless the images show them.
        """
        flags = self.flags.with_options(self.profile)
        ours = {w for f in flags.for_target(target) if f.is_ours for w in response.split(f.value)}
        is_recorded = target.is_intel_gpu and SPIR64_GEN not in images.devices
        for option in ocloc_options.grouped(flags.backend_words(target)) if images.devices else ():
            name, value = option[0], "".join(option[1:])
            if name == ocloc_options.DEVICE and is_recorded:
                # Only single GPUs are compared, since ocloc decides what a range stands for.
                items = map(parse_intel_devices, value.split(","))
                gpus = (e[0] for e in items if len(e) == 1 and e[0].arch in INTEL_GPU_NAMES)
                unserved = [gpu for gpu in gpus if not serving(gpu, images.devices)]
                is_missing = target == SPIR64_GEN and bool(unserved)
            elif name == ocloc_options.BUILD_OPTIONS and is_recorded:
                is_missing = not images.options.issuperset(value.split())
            else:
                is_shown = target == CPU and name in _INSTRUCTION_SETS
                is_missing = (name in ours or is_shown) and name not in images.options
            if is_missing:
                yield shlex.join(option)


def canonical(options: Iterable[str]) -> Options:
    return tuple(dict.fromkeys(f"{e.target}={e.value}" for e in map(backend_flag, options)))


@cache
def recorded(attribute: str, by_new_driver: str, target: DeviceTarget, label: str) -> Options:
    """Decode the options that Syclink, and the new offload driver, recorded in a module."""
    options = recorded_options.decode(attribute, label)
    # The compiler ignores what its new driver stored for other targets.
    if by_new_driver and (target.is_intel_gpu or target == CPU):
        text = ocloc_options.from_new_driver(by_new_driver, target)
        options += [f"{target}={text}"] if text else []
    return canonical(options)


def processors_named(options: Options) -> list[str]:
    """List the processors that these options ask the CPU's backend to build for."""
    values = (each.value for each in map(backend_flag, options) if each.target == CPU)
    return [w for value in values for w in response.split(value) if w.startswith(_PROCESSOR)]


def processors_shown(images: MadeFor) -> list[str]:
    """List the processors that finished CPU images are for, unless they have every extension."""
    return sorted(each for each in images.options if _age(each) < _age("avx512"))


def for_target(
    options: Iterable[str], target: DeviceTarget, processors: Collection[str]
) -> Options:
    """Keep the options for a target's backend. `processors` are all that the link's code names."""
    own = [e for e in map(backend_flag, options) if e.target and e.target.triple == target.triple]
    if target != CPU or not processors:
        return tuple(f"{each.target}={each.value}" for each in own)
    # The CPU device refuses an image that needs more than the first one that it loaded. So all of
    # a link's kernels are built for the oldest processor that any is meant for.
    words = [w for each in own for w in response.split(each.value) if not w.startswith(_PROCESSOR)]
    return (f"{CPU}={shlex.join([*words, min(processors, key=_age)])}",)


def misplaced_in(image: Image) -> str:
    """Return an option of ocloc's that a run-time compiler would get with this image, or ""."""
    return ocloc_options.first_own(image.options.split()) if image.target == SPIR64 else ""


def _age(processor: str) -> int:
    names, name = _OLDEST_FIRST.split(), processor.removeprefix(_PROCESSOR)
    return names.index(name) if name in names else len(names)
