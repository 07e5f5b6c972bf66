"""Estimates what a unit costs, and groups cheap units to share one start of the compiler."""

import hashlib
import os
from collections.abc import Sequence
from typing import NamedTuple

from syclink.targets.target import AMD_GPU, CPU, INTEL_GPU, NVIDIA_GPU, SPIR64_GEN, DeviceTarget

GROUP_SECONDS = 0.8
"""A group's work, start-up aside. Larger wastes time after an edit, smaller on start-ups."""
START_SECONDS = 0.15


class _Rates(NamedTuple):
    per_source: float
    per_kernel: float
    per_instruction: float


# Rough, from icpx 2025.3. They steer order and grouping, never what is in an image.
_JIT_RATES = _Rates(0.02, 0.001, 0.00001)
_RATES = {
    CPU.family: _Rates(0.2, 0.02, 0.0003),
    NVIDIA_GPU: _Rates(0.1, 0.02, 0.0001),
    AMD_GPU: _Rates(0.3, 0.02, 0.0001),
    INTEL_GPU: _Rates(0.3, 0.05, 0.0003),
    SPIR64_GEN.family: _Rates(0.3, 0.05, 0.0003),
}


def seconds(target: DeviceTarget, sources: int, kernels: int, instructions: int) -> float:
    """Estimate the time that a target's backend takes for this much code."""
    rates = _RATES.get(target.family, _JIT_RATES)
    return (
        rates.per_source * sources
        + rates.per_kernel * kernels
        + rates.per_instruction * instructions
    )


def stable_groups(labels: Sequence[str], costs: Sequence[float]) -> list[list[int]]:
    """Group items, by index, so that editing or adding one disturbs only its own group.

    The items are halved by successive bits of a hash of their names until each part is cheap.
    Packing them in order would shift every later group.
    """
    hashes = [
        int.from_bytes(hashlib.sha256(os.fsencode(os.path.basename(label))).digest()[:8])
        for label in labels
    ]

    def halve(indexes: list[int], bit: int) -> list[list[int]]:
        if sum(costs[index] for index in indexes) <= GROUP_SECONDS:
            return [indexes] if indexes else []
        if len({hashes[index] for index in indexes}) == 1:
            return [[index] for index in indexes]
        halves = ([i for i in indexes if hashes[i] >> bit & 1 == side] for side in (0, 1))
        return [group for half in halves for group in halve(half, bit + 1)]

    cheap = [index for index, cost in enumerate(costs) if cost <= GROUP_SECONDS / 2]
    dear = [[index] for index, cost in enumerate(costs) if cost > GROUP_SECONDS / 2]
    return dear + halve(cheap, 0)
