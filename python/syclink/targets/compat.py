"""Says which code runs on which device."""

from collections.abc import Iterable

from syclink.targets.tables import AMD_GENERIC_FAMILIES, INTEL_GPU_FAMILIES
from syclink.targets.target import AMD_GPU, CPU, INTEL_GPU, NVIDIA_GPU, SPIR64_GEN, DeviceTarget

_JIT_FAMILIES = ("spir64", "spirv64")
_JIT_DISTANCE = 3
_GENERIC_DISTANCE = 10  # ranks below any code for the exact processor


def best_for(
    device: DeviceTarget,
    offered: Iterable[DeviceTarget],
    gen_devices: tuple[DeviceTarget, ...] = (),
) -> DeviceTarget | None:
    """Choose the offered target whose code suits `device` best, if any runs there.

    `gen_devices` are the GPUs that spir64_gen is built for. If it is empty, spir64_gen serves any.
    """
    ranked = [
        (distance, code)
        for code in offered
        if (distance := _distance(code, device, gen_devices)) is not None
    ]
    return min(ranked)[1] if ranked else None


def common_targets(offers: list[tuple[DeviceTarget, ...]]) -> list[DeviceTarget]:
    """List the targets that are in every list or, failing that, those that every list serves."""
    exact = set(offers[0]).intersection(*offers)
    named = set().union(*offers)
    return sorted(exact or (t for t in named if all(best_for(t, offer) for offer in offers)))


def _distance(
    code: DeviceTarget, device: DeviceTarget, gen_devices: tuple[DeviceTarget, ...]
) -> int | None:
    if code == device:
        return 0
    if code.family in _JIT_FAMILIES:
        runs = device.family in (*_JIT_FAMILIES, INTEL_GPU) or device in (CPU, SPIR64_GEN)
        return _JIT_DISTANCE if runs else None
    if code == SPIR64_GEN and device.family == INTEL_GPU:
        return 2 if not gen_devices or best_for(device, gen_devices) else None
    if code.family != device.family or code.is_bare or device.is_bare:
        return None
    if code.family == NVIDIA_GPU:
        return _sm_distance(code.arch, device.arch)
    if code.family == AMD_GPU:
        return _gfx_distance(code, device)
    return 1 if device.arch in INTEL_GPU_FAMILIES.get(code.arch, ()) else None


def _gfx_distance(code: DeviceTarget, device: DeviceTarget) -> int | None:
    """Rank AMD code, which runs on its own processor or family where its features agree."""
    if not set(code.features) <= set(device.features):
        return None
    unset = len(device.features) - len(code.features)
    if code.arch == device.arch:
        return unset
    in_family = device.arch in AMD_GENERIC_FAMILIES.get(code.arch, ())
    return _GENERIC_DISTANCE + unset if in_family else None


def _sm_distance(code: str, device: str) -> int | None:
    """Rank PTX, which runs on any later GPU unless it is for one chip (`a`) or family (`f`)."""
    ours, theirs = (int(arch.removeprefix("sm_").rstrip("af")) for arch in (code, device))
    if ours > theirs or (code.endswith("a") and ours != theirs):
        return None
    if code.endswith("f") and ours // 10 != theirs // 10:
        return None
    return 1 + theirs - ours
