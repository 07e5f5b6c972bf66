"""Says which code runs on which device."""

from collections.abc import Collection, Iterable

from syclink.targets.tables import AMD_GENERIC_FAMILIES, INTEL_GPU_MEMBERS
from syclink.targets.target import (
    AMD_GPU,
    CPU,
    INTEL_GPU,
    NO_PTX,
    NVIDIA_GPU,
    SPIR64_GEN,
    DeviceTarget,
)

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
    distances = ((_distance(code, device, gen_devices), code) for code in offered)
    ranked = [(distance, code) for distance, code in distances if distance is not None]
    return min(ranked)[1] if ranked else None


def members(target: DeviceTarget) -> list[DeviceTarget]:
    """List the GPUs of a family or a generation. Any other target stands for itself."""
    families = {INTEL_GPU: INTEL_GPU_MEMBERS, AMD_GPU: AMD_GENERIC_FAMILIES}.get(target.family, {})
    return [target._replace(arch=arch) for arch in families.get(target.arch, (target.arch,))]


def intel_members(target: DeviceTarget) -> list[DeviceTarget]:
    """List the GPUs of an Intel family. Unlike an AMD family, it has no code of its own."""
    return members(target) if target.family == INTEL_GPU else [target]


def serving(
    target: DeviceTarget,
    offered: Collection[DeviceTarget],
    gen_devices: tuple[DeviceTarget, ...] = (),
) -> set[DeviceTarget]:
    """Choose the best code for each of a target's GPUs. Return nothing if any GPU has none."""
    chosen = [best_for(gpu, offered, gen_devices) for gpu in intel_members(target)]
    return set(filter(None, chosen)) if all(chosen) else set()


def is_covered(target: DeviceTarget, built: Collection[DeviceTarget]) -> bool:
    """Say whether linked code serves a target. A target without a GPU accepts any of its triple."""
    if (target.is_bare or target == SPIR64_GEN) and any(t.triple == target.triple for t in built):
        return True
    return bool(serving(target, built))


def common_targets(offers: list[tuple[DeviceTarget, ...]]) -> list[DeviceTarget]:
    """List the targets that are in every list or, failing that, those that every list serves."""
    gpus = {target: set(intel_members(target)) for offer in offers for target in offer}
    shared = set.intersection(*(set().union(*map(gpus.__getitem__, offer)) for offer in offers))
    common = [target for target in gpus if gpus[target] <= shared]
    common = common or [t for t in gpus if all(serving(t, offer) for offer in offers)]
    return sorted(t for t in common if not any(gpus[t] < gpus[family] for family in common))


def _distance(
    code: DeviceTarget, device: DeviceTarget, gen_devices: tuple[DeviceTarget, ...]
) -> int | None:
    if code == device:
        return 0
    if code.is_jit:
        runs = device.is_jit or device.is_intel_gpu or device == CPU
        return _JIT_DISTANCE if runs else None
    if code == SPIR64_GEN and device.family == INTEL_GPU:
        return 2 if not gen_devices or best_for(device, gen_devices) else None
    if code.family != device.family or code.is_bare or device.is_bare:
        return None
    if code.family == NVIDIA_GPU:
        return _sm_distance(code.arch, device.arch, has_ptx=NO_PTX not in code.features)
    if code.family == AMD_GPU:
        return _gfx_distance(code, device)
    return 1 if set(members(device)) <= set(members(code)) else None


def _gfx_distance(code: DeviceTarget, device: DeviceTarget) -> int | None:
    """Rank AMD code, which runs on its own processor or family where its features agree."""
    if not set(code.features) <= set(device.features):
        return None
    unset = len(device.features) - len(code.features)
    if code.arch == device.arch:
        return unset
    in_family = device.arch in AMD_GENERIC_FAMILIES.get(code.arch, ())
    return _GENERIC_DISTANCE + unset if in_family else None


def _sm_distance(code: str, device: str, has_ptx: bool) -> int | None:
    """Rank NVIDIA code. Only PTX runs on any later GPU, unless it has the suffix `a` or `f`."""
    ours, theirs = (int(arch.removeprefix("sm_").rstrip("af")) for arch in (code, device))
    if ours > theirs or (code.endswith("a") and ours != theirs):
        return None
    if (code.endswith("f") or not has_ptx) and ours // 10 != theirs // 10:
        return None
    return 1 + theirs - ours
