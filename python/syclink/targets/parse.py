"""Parses any spelling of a device target."""

import functools
import re

from syclink import patterns
from syclink.errors import UsageError, did_you_mean
from syclink.targets import tables
from syclink.targets.target import AMD_GPU, INTEL_GPU, NVIDIA_GPU, DeviceTarget

_SM = patterns.deferred(r"sm_([1-9][0-9]{1,2})[af]?")
_GFX = patterns.deferred(r"gfx[1-9][0-9]{1,2}[0-9a-f]|gfx[1-9][0-9]?(-[0-9])?-generic")
_INTEL_VERSION = r"[0-9]{1,3}_[0-9]{1,3}_[0-9]{1,3}"
_TRIPLE_FAMILIES = {"nvptx64": NVIDIA_GPU, "amdgcn": AMD_GPU, "spir64_gen": INTEL_GPU}
# Newer triples name the processor, or its generic family, in their first field.
_AMDGPU = patterns.deferred(r"amdgpu(?:([0-9]{1,2})(?:\.([0-9][0-9a-f]?))?)?")
_PREFIX = patterns.deferred(r"-*(offload-arch=|cuda-gpu-arch=)?(sycl-|hipv4-)?")
_LONGEST_SPELLING = 200
_IMPLAUSIBLE_SM = 200  # sm_800 is a typo, not a future GPU


def parse_target(spelling: str) -> DeviceTarget:
    """Parse a target as a person or a build file names it."""
    target = _parse(spelling, trusted=False)
    if target is None:
        raise UsageError(f"unknown device target '{spelling.strip()[:80]}'{_advice(spelling)}")
    return target


def parse_targets(text: str) -> tuple[DeviceTarget, ...]:
    """Parse a list separated by commas, semicolons or spaces, in order and without repeats."""
    spellings = [word for word in re.split(r"[,;\s]+", text) if word]
    if not spellings:
        raise UsageError("the list of device targets is empty")
    return tuple(dict.fromkeys(map(parse_target, spellings)))


@functools.cache
def parse_recorded(spelling: str) -> DeviceTarget | None:
    """Parse a target that a compiler recorded, accepting architectures that our tables lack."""
    return _parse(spelling, trusted=True)


def parse_intel_device(name: str) -> DeviceTarget:
    """Parse one name in a value of ocloc's `-device`."""
    spelling = re.sub(r"[-.]", "_", name.lower())
    return DeviceTarget(INTEL_GPU, tables.INTEL_GPU_NAMES.get(spelling, spelling))


def _parse(spelling: str, trusted: bool) -> DeviceTarget | None:
    if len(spelling) > _LONGEST_SPELLING:
        return None
    text = _PREFIX.sub("", spelling.strip().strip("\"'").lower(), count=1)
    # Split first, because the dash that ends ":xnack-" matters and other trailing dashes do not.
    base, *raw_features = text.split(":")
    target = _parse_base(base.rstrip("-"), trusted)
    if target is None or not raw_features:
        return target
    features = [re.fullmatch(r"([a-z]+)([+-])-*", feature) for feature in raw_features]
    settings = {match[1]: match[2] for match in features if match}
    if len(settings) != len(features) or target.family != AMD_GPU or target.is_bare:
        return None
    if not trusted and not settings.keys() <= set(tables.AMD_FEATURES):
        return None
    return target._replace(features=tuple(name + sign for name, sign in sorted(settings.items())))


def _parse_base(base: str, trusted: bool) -> DeviceTarget | None:
    for family in (INTEL_GPU, NVIDIA_GPU, AMD_GPU):
        if base.startswith(f"{family}_"):
            return _with_arch(family, base.removeprefix(f"{family}_"), trusted)
    first, *rest = base.split("-")
    if first == "x86_64" and "linux" in rest:
        return DeviceTarget("native_cpu")  # its bundle ID before 2025.3
    while rest and rest[0] in tables.TRIPLE_FILLER:
        del rest[0]
    if amd := _AMDGPU.fullmatch(first):
        arch = "-".join(rest) or _amd_arch(amd[1], amd[2] or "")
        return _with_arch(AMD_GPU, arch, trusted) if arch else DeviceTarget(AMD_GPU)
    if rest and first in _TRIPLE_FAMILIES:
        return _with_arch(_TRIPLE_FAMILIES[first], "-".join(rest), trusted)
    if not rest and first in tables.PLAIN_TARGETS:
        return DeviceTarget(tables.PLAIN_TARGETS[first])
    if not rest and first in _TRIPLE_FAMILIES:
        return DeviceTarget(_TRIPLE_FAMILIES[first])
    return (
        _with_arch(NVIDIA_GPU, base, trusted)
        or _with_arch(AMD_GPU, base, trusted)
        or _with_arch(INTEL_GPU, base, trusted=False)
    )


def _amd_arch(major: str | None, minor: str) -> str:
    """Return gfx90a for 9 and 0a, gfx10-3-generic for 10 and 3, and gfx11-generic for 11."""
    if major is None:
        return ""
    if len(minor) == 2:
        return f"gfx{major}{minor}"
    return "-".join(filter(None, (f"gfx{major}", minor, "generic")))


def _with_arch(family: str, arch: str, trusted: bool) -> DeviceTarget | None:
    if family == NVIDIA_GPU:
        match = _SM.fullmatch(arch)
        is_future = match and tables.NEWEST_KNOWN_SM < int(match[1]) < _IMPLAUSIBLE_SM
        valid = bool(match and (trusted or arch in tables.NVIDIA_ARCHS or is_future))
    elif family == AMD_GPU:
        valid = _GFX.fullmatch(arch) is not None
    else:
        arch = parse_intel_device(arch).arch
        pattern = r"[a-z0-9_]+" if trusted else _INTEL_VERSION
        is_known = arch in tables.INTEL_GPU_NAMES or arch in tables.INTEL_GPU_MEMBERS
        valid = is_known or re.fullmatch(pattern, arch) is not None
    return DeviceTarget(family, arch) if valid else None


def _advice(spelling: str) -> str:
    word, _, features = spelling.strip().lower().lstrip("-")[:_LONGEST_SPELLING].partition(":")
    if features and _parse(word, trusted=False):
        return "; only AMD architectures take features, as in 'gfx90a:sramecc-:xnack+'"
    archs = {
        NVIDIA_GPU: tables.NVIDIA_ARCHS,
        AMD_GPU: tables.AMD_ARCHS,
        INTEL_GPU: sorted({*tables.INTEL_GPU_NAMES.values(), *tables.INTEL_GPU_MEMBERS}),
    }
    canonical = {name: name for name in tables.PLAIN_TARGETS.values()}
    for family, members in archs.items():
        for arch in members:
            target = DeviceTarget(family, arch)
            for known in (arch, str(target), f"{target.triple}-{arch}"):
                canonical[known] = str(target)
    for family in (NVIDIA_GPU, AMD_GPU):
        canonical[DeviceTarget(family).triple] = DeviceTarget(family).triple
    advice = did_you_mean(word, list(canonical))
    if not advice:
        return "; targets look like spir64, spir64_x86_64, intel_gpu_pvc, sm_80 or gfx90a"
    closest = advice.split("'")[1]
    return advice.replace(closest, canonical[closest])
