"""Sorts a driver's flags by the device target that each is meant for."""

import shlex
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from syclink import patterns
from syclink.driver import flag_table as table
from syclink.driver import ocloc_options
from syclink.driver.line import Argument, is_option
from syclink.errors import UsageError
from syclink.linkline import handover, response
from syclink.targets.compat import members
from syclink.targets.intel_devices import device_list, parse_intel_devices
from syclink.targets.parse import parse_target, parse_targets
from syclink.targets.target import INTEL_GPU, SPIR64, SPIR64_GEN, DeviceTarget

BACKEND = "-Xsycl-target-backend"
_EVERY_BACKEND = "-Xs"
_TARGETS = "-fsycl-targets="
_SPLIT = "-fsycl-device-code-split"
_FORCE = "-fsycl-force-target"
_ARCH = patterns.deferred(r"\s*--(?:offload|cuda-gpu)-arch=(\S+)")


class TargetFlag(NamedTuple):
    """A flag that passes options to the tools of a device target."""

    flag: str
    target: DeviceTarget | None
    """The target that the flag names, or None if it names none."""
    value: str
    is_ours: bool = False
    """Whether it came from --backend-options, and so must reach the backend for every target."""

    def __str__(self) -> str:
        """Return the option as the user gave it, with the target's canonical name."""
        if self.is_ours:
            return f"--backend-options {shlex.quote(f'{self.target}={self.value}')}"
        return shlex.join([f"{self.flag}={self.target}" if self.target else self.flag, self.value])

    def applies_to(self, target: DeviceTarget) -> bool:
        named = self.target
        if named is None or named == target:
            return True
        if named.family == INTEL_GPU:
            return target in members(named)
        return named.is_bare and named.family == target.family


class DeviceFlags(NamedTuple):
    """The driver flags for a link's units, sorted by the targets that they apply to."""

    common: tuple[Argument, ...] = ()
    per_target: tuple[TargetFlag, ...] = ()
    targets: tuple[DeviceTarget, ...] = ()
    """The targets that the user named. A triple stays bare if no option gives its architecture."""
    split: str = "auto"
    forced: DeviceTarget | None = None
    """The target whose code is linked as if it were for the named one: -fsycl-force-target."""

    @property
    def swapped_targets(self) -> dict[DeviceTarget, DeviceTarget]:
        """Map the forced target to the one that its code is built for, and the reverse."""
        if not self.forced:
            return {}
        [named] = self.targets
        built = named if members(named) == [named] else SPIR64_GEN
        return {self.forced: built, built: self.forced}

    def for_target(self, target: DeviceTarget) -> list[TargetFlag]:
        return [flag for flag in self.per_target if self._reaches(flag, target)]

    def _reaches(self, flag: TargetFlag, target: DeviceTarget) -> bool:
        if flag.target is None:  # such a flag is for the named targets, not for their fallbacks
            return not self.targets or any(t.family == target.family for t in self._named_as_built)
        if target == SPIR64_GEN and flag.target.family == INTEL_GPU:
            # Options for one GPU must not reach code that is built for others too.
            built = {gpu for each in self._intel_gpus for gpu in members(each)}
            return flag.is_ours and bool(built) and built.issubset(members(flag.target))
        return flag.applies_to(target)

    @property
    def _intel_gpus(self) -> list[DeviceTarget]:
        return [target for target in self.targets if target.family == INTEL_GPU]

    @property
    def _named_as_built(self) -> list[DeviceTarget]:
        has_family = any(members(gpu) != [gpu] for gpu in self._intel_gpus)
        return [*self.targets, *[SPIR64_GEN] * has_family]

    def with_options(self, options: Iterable[str]) -> "DeviceFlags":
        """Add values of --backend-options. They come first, so that the link's own prevail."""
        return self._replace(per_target=(*map(backend_flag, options), *self.per_target))

    def for_backend_of(self, target: DeviceTarget, is_cpu_only: bool = False) -> list[TargetFlag]:
        """List a target's options as its backend needs them: ocloc's are for ocloc alone."""
        flags = []
        for flag in self.for_target(target):
            words = response.split(flag.value)
            if not flag.target and not target.is_intel_gpu and ocloc_options.first_own(words):
                value = ocloc_options.for_other_backend(words, target, is_cpu_only)
                flag = flag._replace(value=value)
            flags += [flag._replace(target=flag.target and target)] if flag.value else []
        if target == SPIR64_GEN and self._intel_gpus and not self.gen_device_list:
            gpus = device_list(self._intel_gpus)
            flags.append(TargetFlag(BACKEND, target, f"{ocloc_options.DEVICE} {gpus}"))
        return flags

    def common_for(self, target: DeviceTarget, is_cpu_only: bool = False) -> list[Argument]:
        """List the flags that name no target. The driver would give `-Xs` to every backend."""
        if target.is_intel_gpu or not ocloc_options.first_own(self._for_every_backend):
            return list(self.common)
        value = ocloc_options.for_other_backend(self._for_every_backend, target, is_cpu_only)
        others = [each for each in self.common if not each[0].startswith(_EVERY_BACKEND)]
        return [*others, (_EVERY_BACKEND, value)] if value else others

    @property
    def _for_every_backend(self) -> list[str]:
        given = (a for a in self.common if a[0].startswith(_EVERY_BACKEND))
        # -Xsdevice stands for -Xs -device.
        texts = (a[-1] if a[0] == _EVERY_BACKEND else f"-{a[0][3:]}" for a in given)
        return [word for text in texts for word in response.split(text)]

    def backend_words(self, target: DeviceTarget) -> list[str]:
        """List the words of all the options that are meant for a target's backend."""
        values = (flag.value for flag in self.for_target(target) if flag.flag == BACKEND)
        return self._for_every_backend + [word for each in values for word in response.split(each)]

    def unused_options(self, linked: Iterable[DeviceTarget]) -> list[TargetFlag]:
        """List the options for a specific target that apply to none of the `linked` targets."""
        used = {flag for target in linked for flag in self.for_target(target)}
        return [flag for flag in dict.fromkeys(self.per_target) if flag.target and flag not in used]

    @property
    def gen_device_list(self) -> str:
        """The `-device` value that ocloc uses for spir64_gen, or ""."""
        return ocloc_options.device_list(self.backend_words(SPIR64_GEN))

    @property
    def gen_devices(self) -> tuple[DeviceTarget, ...]:
        """The GPUs of spir64_gen according to our tables. `intel_gpus.gen_devices` asks ocloc."""
        return parse_intel_devices(self.gen_device_list)


def backend_flag(option: str) -> TargetFlag:
    """Parse a value of --backend-options into the flag that the driver knows."""
    spelling, equals, value = option.partition("=")
    if not equals:
        raise UsageError(f"--backend-options takes TARGET=OPTIONS, not '{option}'")
    return TargetFlag(BACKEND, parse_target(spelling), value, is_ours=True)


def without_target_list(arguments: Iterable[Argument]) -> list[Argument]:
    """Drop the driver's flag that lists the device targets."""
    return [argument for argument in arguments if not argument[0].startswith(_TARGETS)]


def sort_flags(
    arguments: Sequence[Argument], named: tuple[DeviceTarget, ...], extra: list[TargetFlag]
) -> DeviceFlags:
    """Sort a driver's arguments into those for all targets and those for one, and drop the rest.

    `named` is from --device-targets, and wins over the driver's own list of targets.
    """
    common: list[Argument] = []
    per_target, split, forced = [], "auto", None
    listed: tuple[DeviceTarget, ...] = ()
    for argument in arguments:
        flag, equals, qualifier = argument[0].partition("=")
        if argument[0].startswith(_TARGETS) and not named:
            listed = parse_targets(qualifier)
        elif flag == _SPLIT:
            split = qualifier or "auto"
        elif flag == _FORCE:
            forced = parse_target(qualifier)
        elif table.has(argument, table.PER_TARGET):
            target = parse_target(qualifier) if equals else None
            per_target.append(TargetFlag(flag, target, "".join(argument[1:])))
        elif flag.startswith("-B"):
            joined = "".join(argument)
            common += [] if handover.is_hook_flag(joined.rstrip("/") + "/") else [(joined,)]
        elif is_option(argument) and not table.has(argument, table.HOST_ONLY | table.PLANNED):
            common.append(argument)
    per_target += extra
    targets = [full for target in named or listed for full in _with_archs(target, per_target)]
    if not targets and ("--offload-new-driver",) in arguments:
        archs = (_ARCH.match(argument[0]) for argument in arguments)
        targets = [target for arch in archs if arch for target in parse_targets(arch[1])]
    if forced:
        targets = targets or [SPIR64]
        if len(set(targets)) > 1 or not (forced.is_spir and targets[0].is_spir):
            raise UsageError(f"{_FORCE} needs one target to link for, and SPIR code on both sides")
    remaining = (flag._replace(value=_ARCH.sub("", flag.value).strip()) for flag in per_target)
    kept = tuple(flag for flag in remaining if response.split(flag.value))
    return DeviceFlags(tuple(common), kept, tuple(sorted(set(targets))), split, forced)


def _with_archs(target: DeviceTarget, flags: list[TargetFlag]) -> list[DeviceTarget]:
    """Give a bare triple the architectures that backend options name for it."""
    if not target.is_bare:
        return [target]
    texts = (flag.value for flag in flags if flag.flag == BACKEND and flag.applies_to(target))
    archs = (arch for text in texts for each in _ARCH.findall(text) for arch in parse_targets(each))
    return [arch for arch in archs if arch.family == target.family] or [target]
