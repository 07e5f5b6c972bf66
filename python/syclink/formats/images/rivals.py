"""Finds the kernels that have several images, of which the runtime would choose the wrong one."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from syclink.formats.images.launch import Codes, ImageCode, Start, chosen_image, start_on
from syclink.targets.compat import members
from syclink.targets.target import AMD_GPU, INTEL_GPU, NVIDIA_GPU, names

_RULES = {
    INTEL_GPU: "the runtime takes a kernel's last image for the GPU, and spir64_gen counts as one "
    "for every Intel GPU",
    NVIDIA_GPU: "the runtime takes a kernel's last NVIDIA image, whatever the GPU",
    AMD_GPU: "the runtime takes a kernel's first AMD image, unless an uncompressed one names the "
    "GPU's processor without features",
}


class Rivalry(NamedTuple):
    """Kernels for which the GPUs `passed_over` get the images for `taken`, and not their own."""

    passed_over: str
    taken: str
    rule: str
    start: Start
    """What those GPUs do with the images that they get."""
    kernels: list[str]

    @property
    def finding_name(self) -> str:
        return "rival-images" if self.start is Start.THROWS else "unmerged-images"


def rivalries(codes: Mapping[str, tuple[ImageCode, ...]]) -> list[Rivalry]:
    """Apply the runtime's rules to each kernel's images."""
    alike: dict[tuple[ImageCode, ...], list[str]] = {}
    for kernel, found in codes.items():
        alike.setdefault(found, []).append(kernel)
    groups: dict[tuple[str, str, str, Start], list[str]] = {}
    for found, kernels in alike.items():
        for key in _passed_over(found):
            groups.setdefault(key, []).extend(kernels)
    return [Rivalry(*key, kernels) for key, kernels in groups.items()]


def _passed_over(codes: Codes) -> Iterator[tuple[str, str, str, Start]]:
    for family, rule in _RULES.items():
        targets = {target for code in codes for target in code.targets if target.family == family}
        choices = ((t, gpu, chosen_image(gpu, codes)) for t in targets for gpu in members(t))
        if wrong := [(t, gpu, c) for t, gpu, c in choices if c and {t, gpu}.isdisjoint(c.targets)]:
            taken = names(target for *_, code in wrong for target in code.targets)
            start = max(start_on(gpu, codes) for _, gpu, _ in wrong)
            yield names(target for target, *_ in wrong), taken, rule, start
