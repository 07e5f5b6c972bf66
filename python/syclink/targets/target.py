"""Defines the value type for a device target."""

from collections.abc import Iterable
from typing import NamedTuple

INTEL_GPU = "intel_gpu"
NVIDIA_GPU = "nvidia_gpu"
AMD_GPU = "amd_gpu"
NO_PTX = "no-ptx"
"""The feature that marks NVIDIA code without PTX, which no later GPU generation can run."""

_TRIPLES = {
    INTEL_GPU: "spir64_gen-unknown-unknown",
    NVIDIA_GPU: "nvptx64-nvidia-cuda",
    AMD_GPU: "amdgcn-amd-amdhsa",
}


class DeviceTarget(NamedTuple):
    """One device target, in canonical form."""

    family: str
    """A GPU vendor's prefix, or the whole name of a target that has no architecture."""
    arch: str = ""
    features: tuple[str, ...] = ()
    """An AMD target's features in sorted order, such as ("sramecc-", "xnack+")."""

    @property
    def is_spir(self) -> bool:
        return self.family not in (NVIDIA_GPU, AMD_GPU, "native_cpu")

    @property
    def is_jit(self) -> bool:
        """Whether its images hold SPIR-V, which a device's driver compiles."""
        return self.family in ("spir64", "spirv64")

    @property
    def is_intel_gpu(self) -> bool:
        """Whether its backend is ocloc."""
        return self.family in (INTEL_GPU, "spir64_gen")

    @property
    def is_bare(self) -> bool:
        """Whether this is an NVIDIA or AMD triple that still needs an architecture."""
        return self.family in (NVIDIA_GPU, AMD_GPU) and not self.arch

    @property
    def triple(self) -> str:
        return _TRIPLES.get(self.family, f"{self.family}-unknown-unknown")

    @property
    def processor(self) -> str:
        return ":".join((self.arch, *self.features))

    @property
    def age(self) -> tuple[bool, "DeviceTarget"]:
        """A sort key that puts sm_90 before sm_100, and gfx90a before gfx1030."""
        return self.arch.startswith(("sm_1", "gfx1")), self

    @property
    def registration_order(self) -> tuple[bool, "DeviceTarget"]:
        """A sort key for images. An Intel GPU takes the last that matches, as spir64_gen does."""
        return self != SPIR64_GEN, self

    def __str__(self) -> str:
        """Return the canonical name."""
        if self.is_bare:
            return self.triple
        return f"{self.family}_{self.processor}" if self.arch else self.family


SPIR64 = DeviceTarget("spir64")
CPU = DeviceTarget("spir64_x86_64")
SPIR64_GEN = DeviceTarget("spir64_gen")


def names(targets: Iterable[DeviceTarget]) -> str:
    """Join targets' names for a message."""
    return ", ".join(map(str, sorted(set(targets))))
