"""Picks apart backend options that were written for ocloc, the backend for Intel GPUs."""

import shlex
from collections.abc import Iterator, Sequence

from syclink import patterns
from syclink.linkline import response
from syclink.targets.target import CPU, SPIR64_GEN, DeviceTarget

DEVICE, BUILD_OPTIONS, EXCLUDE_IR = "-device", "-options", "-exclude_ir"
# Maps each of ocloc's own options to how many values it takes.
_VALUES = {DEVICE: 1, BUILD_OPTIONS: 1, "-internal_options": 1, "-revision_id": 1}
_VALUES |= {"-device_options": 2, EXCLUDE_IR: 0}
_VALUES |= dict.fromkeys(("-cache_dir", "--format", "-stateful_address_mode", "-heapless_mode"), 1)
_VALUES |= dict.fromkeys(("-q", "-qq", "-v", "-32", "-64", "-allow_caching", "-force_stos_opt"), 0)
# The build options that OpenCL defines, and that the CPU device accepts.
_PORTABLE = patterns.deferred(
    r"-(g|w|Werror|D.+|cl-std=.+|cl-(mad-enable|fast-relaxed-math|denorms-are-zero|opt-disable"
    r"|no-signed-zeros|unsafe-math-optimizations|finite-math-only|single-precision-constant"
    r"|uniform-work-group-size|kernel-arg-info|fp32-correctly-rounded-divide-sqrt))"
)
# The driver derives these from -g, -O0 and its defaults, as it does again at the link.
_IMPLIED_WORDS = ("-g", "-cl-opt-disable", "--bo=-g", "--bo=-cl-opt-disable")
_IMPLIED_OPTION = "-device_options pvc -ze-intel-enable-auto-large-GRF-mode"


def grouped(words: Sequence[str]) -> Iterator[Sequence[str]]:
    """Yield each option with its values."""
    at = 0
    while at < len(words):
        end = at + 1 + _VALUES.get(words[at], 0)
        yield words[at:end]
        at = end


def device_list(words: Sequence[str]) -> str:
    """Return the value of `-device` that ocloc would use: the last one, or ""."""
    return ["", *("".join(values) for name, *values in grouped(words) if name == DEVICE)][-1]


def first_own(words: Sequence[str]) -> str:
    """Return the first word that shows a list of options to be written for ocloc, or ""."""
    return next((word for word in words if word in _VALUES and len(word) > len("-32")), "")


def for_other_backend(words: Sequence[str], target: DeviceTarget, is_cpu_only: bool) -> str:
    """Remove ocloc's own options. A device's run-time compiler takes the value of `-options`.

    If only the CPU device is given the image, the options for GPUs go too, since it refuses them.
    """
    kept: list[str] = []
    for name, *values in grouped(words):
        if name == BUILD_OPTIONS and target.is_spir and target != CPU:
            kept += response.split("".join(values))
        elif name not in _VALUES:
            kept.append(name)
    return shlex.join(filter(_PORTABLE.fullmatch, kept) if is_cpu_only else kept)


def from_new_driver(text: str, target: DeviceTarget) -> str:
    """Return the user's options among those that the new offload driver stored in an object.

    It stores them without their quotes, so a value lasts until ocloc's next option.
    """
    groups: list[list[str]] = [[]]
    for word in text.replace(_IMPLIED_OPTION, "").split():
        if _VALUES.get(word):
            groups.append([word])
        elif word not in _IMPLIED_WORDS:
            groups[-1].append(word)
    words = groups[0]
    for name, *values in groups[1:]:
        if name.endswith("options") and values:
            single = _VALUES[name] - 1
            words += [name, *values[:single], " ".join(values[single:])]
        elif values:  # the object's own target already names a single GPU
            words += values[1:] if name == DEVICE and target != SPIR64_GEN else [name, *values]
    return shlex.join(words)
