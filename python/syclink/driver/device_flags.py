"""Sorts a driver's flags by the device target that each is meant for."""

import re
import shlex
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from syclink.driver import flag_table as table
from syclink.driver.line import Argument, is_option
from syclink.errors import UsageError
from syclink.linkline import handover, response
from syclink.targets.intel_devices import parse_intel_devices
from syclink.targets.parse import parse_target, parse_targets
from syclink.targets.target import SPIR64_GEN, DeviceTarget

BACKEND = "-Xsycl-target-backend"
_TARGETS = "-fsycl-targets="
_SPLIT = "-fsycl-device-code-split"
_ARCH = re.compile(r"\s*--(?:offload|cuda-gpu)-arch=(\S+)")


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
        return named.is_bare and named.family == target.family


class DeviceFlags(NamedTuple):
    """The driver flags for a link's units, sorted by the targets that they apply to."""

    common: tuple[Argument, ...]
    per_target: tuple[TargetFlag, ...]
    targets: tuple[DeviceTarget, ...]
    """The targets that the user named. A triple stays bare if no option gives its architecture."""
    split: str

    def for_target(self, target: DeviceTarget) -> list[TargetFlag]:
        return [
            flag
            for flag in self.per_target
            # A flag without a target applies to the named targets, not to others that serve them.
            if flag.applies_to(target) and (flag.target or self._is_named(target))
        ]

    def unused_options(self, linked: Iterable[DeviceTarget]) -> list[TargetFlag]:
        """List the options for a specific target that apply to none of the `linked` targets."""
        used = {flag for target in linked for flag in self.for_target(target)}
        return [flag for flag in dict.fromkeys(self.per_target) if flag.target and flag not in used]

    def _is_named(self, target: DeviceTarget) -> bool:
        return not self.targets or any(named.family == target.family for named in self.targets)

    @property
    def gen_device_list(self) -> str:
        """The `-device` value that ocloc uses for spir64_gen: the last one given, or ""."""
        # -Xsdevice stands for -Xs -device.
        texts = [
            a[-1] if a[0] == "-Xs" else f"-{a[0][3:]}"
            for a in self.common
            if a[0].startswith("-Xs")
        ]
        texts += [flag.value for flag in self.for_target(SPIR64_GEN) if flag.flag == BACKEND]
        words = [word for text in texts for word in response.split(text)]
        values = [value for option, value in pairwise(words) if option == "-device"]
        return values[-1] if values else ""

    @property
    def gen_devices(self) -> tuple[DeviceTarget, ...]:
        """The GPUs of spir64_gen according to our tables. `intel_gpus.gen_devices` asks ocloc."""
        return parse_intel_devices(self.gen_device_list)


class UnitKind(NamedTuple):
    """The properties of a planned unit that affect the flags of its device link."""

    target: DeviceTarget
    split: str = "auto"
    has_imports: bool = False
    """Whether it leaves functions for the SYCL runtime to link."""
    has_exports: bool = False


def backend_flag(option: str) -> TargetFlag:
    """Parse a value of --backend-options into the flag that the driver knows."""
    spelling, equals, value = option.partition("=")
    if not equals:
        raise UsageError(f"--backend-options takes TARGET=OPTIONS, not '{option}'")
    return TargetFlag(BACKEND, parse_target(spelling), value, is_ours=True)


def sort_flags(
    arguments: Sequence[Argument], named: tuple[DeviceTarget, ...], extra: list[TargetFlag]
) -> DeviceFlags:
    """Sort a driver's arguments into those for all targets and those for one, and drop the rest.

    `named` is from --device-targets, and wins over the driver's own list of targets.
    """
    common: list[Argument] = []
    per_target, split = [], "auto"
    listed: tuple[DeviceTarget, ...] = ()
    for argument in arguments:
        flag, equals, qualifier = argument[0].partition("=")
        if argument[0].startswith(_TARGETS) and not named:
            listed = parse_targets(qualifier)
        elif flag == _SPLIT:
            split = qualifier or "auto"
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
    remaining = (flag._replace(value=_ARCH.sub("", flag.value).strip()) for flag in per_target)
    return DeviceFlags(
        tuple(common),
        tuple(flag for flag in remaining if response.split(flag.value)),
        tuple(sorted(set(targets))),
        split,
    )


def _with_archs(target: DeviceTarget, flags: list[TargetFlag]) -> list[DeviceTarget]:
    """Give a bare triple the architectures that backend options name for it."""
    if not target.is_bare:
        return [target]
    texts = (flag.value for flag in flags if flag.flag == BACKEND and flag.applies_to(target))
    archs = (
        arch for text in texts for found in _ARCH.findall(text) for arch in parse_targets(found)
    )
    return [arch for arch in archs if arch.family == target.family] or [target]
