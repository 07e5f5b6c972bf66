"""Estimates a unit's build time, and divides work into groups that stay stable under edits."""

import hashlib
import os
from collections.abc import Callable, Sequence
from typing import NamedTuple

from syclink.targets.target import AMD_GPU, CPU, INTEL_GPU, NVIDIA_GPU, SPIR64_GEN, DeviceTarget

GROUP_SECONDS = 0.8
"""A group takes at most this long. Larger groups slow relinks, and smaller ones add start-ups."""
START_SECONDS = 0.06
"""Every unit takes this long to start, before it builds its first image."""
_WORK_PER_START = 7
"""A source is split when its work exceeds this many times the overhead of a unit and an image."""
_MOST_REPEATED = 0.08
"""A split may duplicate at most this share of the work, where both halves reach the same code."""
_FEWEST_COMPRESSED, _LEAST_COMPRESSED_SHARE = 80, 0.38
"""Small images compress badly, so with compression only a large source is split, in about four."""
_RUN_TIME_RATE = 0.0012
"""About how many seconds Intel's driver takes for an instruction of a loop that it unrolls."""
_LONGEST_LAUNCH, _MOST_JIT_HALVINGS = 1.0, 3
"""A JIT source is split if its first launch would take longer, into eight pieces at most."""
_SHORTEST_RECOMPILE = 0.3
"""A GPU may recompile another's images, at 15 ms more for each. So quicker code stays whole."""


class _Rates(NamedTuple):
    per_source: float
    per_kernel: float
    per_instruction: float


# Rough seconds, from icpx 2025.3. They affect order and grouping, never which code a kernel gets.
_JIT_RATES = _Rates(0.015, 0.001, 0.00001)
_RATES = {
    CPU.family: _Rates(0.2, 0.02, 0.0003),
    NVIDIA_GPU: _Rates(0.12, 0.02, 0.0001),
    AMD_GPU: _Rates(0.16, 0.02, 0.0001),
    INTEL_GPU: _Rates(0.06, 0.1, 0.0001),
    SPIR64_GEN.family: _Rates(0.06, 0.1, 0.0001),
}


def seconds(target: DeviceTarget, sources: int, kernels: int, instructions: int) -> float:
    """Estimate the time that a target's backend takes for this much code."""
    per_source, per_kernel, per_instruction = _RATES.get(target.family, _JIT_RATES)
    return per_source * sources + per_kernel * kernels + per_instruction * instructions


def piece_seconds(target: DeviceTarget, kernels: int, instructions: int) -> float:
    """Estimate the time that splitting divides: the backend's, in the link or at the launch."""
    if target.family in _RATES:
        return seconds(target, 0, kernels, instructions)
    return _RUN_TIME_RATE * instructions


def is_too_large(target: DeviceTarget, kernels: int, instructions: int) -> bool:
    """Say whether this much code is worth splitting."""
    if target.is_intel_gpu and _RUN_TIME_RATE * instructions <= _SHORTEST_RECOMPILE:
        return False
    rates = _RATES.get(target.family)
    largest = _WORK_PER_START * (START_SECONDS + rates.per_source) if rates else _LONGEST_LAUNCH
    return piece_seconds(target, kernels, instructions) > largest


def stable_groups(labels: Sequence[str], costs: Sequence[float]) -> list[list[int]]:
    """Group quick items, by index, so that editing or adding one changes only its own group."""
    hashes = [_hash(os.path.basename(label)) for label in labels]

    def is_too_slow(whole: list[int], *_: list[int]) -> bool:
        return sum(costs[index] for index in whole) > GROUP_SECONDS

    quick = [index for index, cost in enumerate(costs) if cost <= GROUP_SECONDS / 2]
    slow = [[index] for index, cost in enumerate(costs) if cost > GROUP_SECONDS / 2]
    groups = _halve(quick, hashes, is_too_slow)
    # Files with the same name have the same hash, so halving cannot separate them.
    return slow + [
        g for each in groups for g in ([[i] for i in each] if is_too_slow(each) else [each])
    ]


def stable_pieces(
    labels: Sequence[str],
    size: Callable[[list[int]], tuple[int, int]],
    target: DeviceTarget,
    compresses: bool = False,
) -> list[list[int]]:
    """Split a source's items, by index, into pieces that are not too large.

    `size` counts the kernels and instructions of some items. A split that would duplicate too much
    work is skipped. Items with the same label stay together.
    """

    def pays(whole: list[int], *halves: list[int]) -> bool:
        is_small = len(whole) < max(_FEWEST_COMPRESSED, len(labels) * _LEAST_COMPRESSED_SHARE)
        if (compresses and is_small) or not is_too_large(target, *(together := size(whole))):
            return False
        apart = sum(piece_seconds(target, *size(each)) for each in halves)
        return apart <= piece_seconds(target, *together) * (1 + _MOST_REPEATED)

    # Each piece costs the link a unit's start, which is more than a JIT target's own work.
    bits = -1 if target.family in _RATES else (1 << _MOST_JIT_HALVINGS) - 1
    return _halve(list(range(len(labels))), [_hash(label) & bits for label in labels], pays)


def _hash(label: str) -> int:
    return int.from_bytes(hashlib.sha256(os.fsencode(label)).digest()[:8])


def _halve(
    items: list[int], hashes: list[int], wanted: Callable[..., bool], bit: int = 0
) -> list[list[int]]:
    """Split items in two by successive bits of their hashes, for as long as `wanted` says to.

    Packing them in order would let one change shift every later group.
    """
    if len({hashes[item] for item in items}) <= 1:
        return [items] if items else []
    halves = [[item for item in items if hashes[item] >> bit & 1 == side] for side in (0, 1)]
    if not wanted(items, *halves):
        return [items]
    return [group for half in halves for group in _halve(half, hashes, wanted, bit + 1)]
