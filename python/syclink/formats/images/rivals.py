"""Finds the kernels that have several images, of which the runtime would choose the wrong one."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from syclink.formats.images.coverage import runs_on
from syclink.formats.images.table import Image
from syclink.formats.objects import markers
from syclink.targets.compat import best_for, members
from syclink.targets.target import AMD_GPU, NVIDIA_GPU, DeviceTarget, names

_RULES = {
    NVIDIA_GPU: "the runtime takes a kernel's last NVIDIA image, whatever the GPU",
    AMD_GPU: "the runtime takes a kernel's first AMD image, unless an uncompressed one names the "
    "GPU's processor without features",
}


class Rivalry(NamedTuple):
    """Kernels for which the GPUs `passed_over` get the images for `taken`, and not their own."""

    passed_over: str
    taken: str
    rule: str
    still_runs: bool
    """Whether the image that is taken runs on those targets too."""
    kernels: list[str]


def rivalries(images: Iterable[Image]) -> list[Rivalry]:
    """Apply the runtime's rules to images, which must be in the order of their registration."""
    holders: dict[tuple[str, str], list[Image]] = {}
    for image in (each for each in images if each.target.family in _RULES):
        for kernel in image.kernels:
            holders.setdefault((image.target.family, kernel), []).append(image)
    groups: dict[tuple[str, str, str, bool], list[str]] = {}
    for (family, kernel), found in holders.items():
        targets = {target for image in found for target in image.targets} if found[1:] else ()
        choices = [(t, gpu, _chosen(gpu, found)) for t in targets for gpu in members(t)]
        if wrong := [each for each in choices if {*each[:2]}.isdisjoint(each[2].targets)]:
            taken = names(target for *_, image in wrong for target in image.targets)
            still_runs = all(best_for(gpu, runs_on(image)) for _, gpu, image in wrong)
            key = names(target for target, *_ in wrong), taken, _RULES[family], still_runs
            groups.setdefault(key, []).append(kernel)
    return [Rivalry(*key, kernels) for key, kernels in groups.items()]


def _chosen(gpu: DeviceTarget, images: Sequence[Image]) -> Image:
    if gpu.family == NVIDIA_GPU:
        return images[-1]
    readable = (each for each in images if each.stored.startswith(markers.BUNDLE.encode()))
    return next((each for each in readable if gpu._replace(features=()) in each.targets), images[0])
