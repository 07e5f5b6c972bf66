"""Says what a device does when a kernel is launched: runs machine code, compiles, or throws.

The SYCL runtime chooses one of the kernel's images by their records, and the device's driver then
loads it. The tests hold the rules for Intel GPUs and the CPU device against the real drivers.
"""

import enum
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from syclink.targets.compat import best_for, intel_members, is_covered
from syclink.targets.target import AMD_GPU, CPU, NO_PTX, NVIDIA_GPU, SPIR64_GEN, DeviceTarget


class Start(enum.IntEnum):
    """The outcomes of a launch, best first."""

    RUNS = 0
    COMPILES = 1
    THROWS = 2


EFFECTS = {
    Start.COMPILES: "a slow start: the driver compiles the kernels each time that the program runs",
    Start.THROWS: "a failure: launching the kernels throws",
}


class ImageCode(NamedTuple):
    """All that decides which devices get an image, and what they do with it."""

    targets: tuple[DeviceTarget, ...]
    """The targets that its record and its properties name."""
    machine: tuple[DeviceTarget, ...] = ()
    """The targets of its machine code. spir64_gen means that the GPU is not recorded."""
    portable: tuple[DeviceTarget, ...] = ()
    """The targets of its PTX or SPIR-V. spir64_gen means that only Intel GPUs accept that."""
    is_compressed: bool = False

    @property
    def built_for(self) -> tuple[DeviceTarget, ...]:
        """The targets that it is meant for, as messages name them."""
        if self.targets[0].family == NVIDIA_GPU:
            without_ptx = (t for t in self.machine if t._replace(features=()) not in self.portable)
            return (*self.portable, *without_ptx)
        return self.targets if self.targets[0].is_jit else self.machine


Codes = Sequence[ImageCode]
"""One kernel's images, in the order of their registration."""


def codes_by_kernel(
    images: Iterable[tuple[ImageCode, Iterable[str]]],
) -> dict[str, tuple[ImageCode, ...]]:
    """Map each kernel to its images, given each image's kernels in the order of registration."""
    codes: dict[str, tuple[ImageCode, ...]] = {}
    for code, kernels in images:
        for name in kernels:
            codes[name] = (*codes.get(name, ()), code)
    return codes


def code_for(*targets: DeviceTarget) -> ImageCode:
    """Describe the usual image for a target, or for several architectures of one vendor."""
    if targets[0].family == NVIDIA_GPU:
        machine = tuple(each._replace(features=(NO_PTX,)) for each in targets)
        return ImageCode(targets, machine, tuple(each for each in targets if not each.features))
    return ImageCode(targets, (), targets) if targets[0].is_jit else ImageCode(targets, targets)


def codes_once_linked(targets: Collection[DeviceTarget]) -> list[ImageCode]:
    """Describe the images that a link makes of a kernel's unlinked code for these targets."""
    images: dict[object, list[DeviceTarget]] = {}
    for target in sorted(targets, key=lambda each: each.registration_order):
        images.setdefault(target if target.is_spir else target.family, []).append(target)
    return [code_for(*each) for each in images.values()]


def chosen_image(device: DeviceTarget, codes: Codes) -> ImageCode | None:
    """Return the image that the runtime gives to a device. It never tries a second one."""
    own = [code for code in codes if code.targets[0].triple == device.triple]
    if device.family == AMD_GPU:
        processor = device._replace(features=())
        own = [c for c in own if processor in c.targets and not c.is_compressed][:1] or own[:1]
    elif device.is_intel_gpu:  # spir64_gen matches every GPU, whatever it was built for
        own = [code for code in own if best_for(device, code.targets)]
    has_jit = device.is_intel_gpu or device == CPU
    own = own or [code for code in codes if has_jit and code.targets[0].is_jit]
    return own[-1] if own else None


def start_on(target: DeviceTarget, codes: Codes) -> Start:
    """Say what a launch does on a target. For a family, that is the worst among its GPUs."""
    if target.is_jit or target.is_bare or target == SPIR64_GEN:  # these name no device
        if not is_covered(target, [each for code in codes for each in code.targets]):
            return Start.THROWS
        is_built = any(code.machine for code in codes if code.targets[0].triple == target.triple)
        return Start.RUNS if is_built else Start.COMPILES
    return max(_start(gpu, chosen_image(gpu, codes)) for gpu in intel_members(target))


def _start(device: DeviceTarget, code: ImageCode | None) -> Start:
    if code and best_for(device, code.machine):
        return Start.RUNS
    return Start.COMPILES if code and best_for(device, code.portable) else Start.THROWS


def shortfall(target: DeviceTarget, codes: Codes) -> Start | None:
    """Say what goes wrong on a target that a kernel was not built for, or None if it serves it.

    Compiling at start-up is intended if the kernel has PTX or a spir64 image. Otherwise an Intel
    GPU is recompiling another GPU's image.
    """
    start = start_on(target, codes)
    is_intended = not target.is_intel_gpu or any(code.targets[0].is_jit for code in codes)
    return start if start is Start.THROWS or (start is Start.COMPILES and not is_intended) else None
