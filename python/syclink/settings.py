"""Validates a link's options and its driver's flags, and parses them into settings."""

import sys
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from syclink.cache.environment import parse_size, remote_address, size_limit
from syclink.driver import flag_table
from syclink.driver.device_flags import DeviceFlags, backend_flag, sort_flags
from syclink.driver.line import Argument, is_option
from syclink.errors import ReportedError, UsageError, did_you_mean
from syclink.linkline import response
from syclink.linkline.options import (
    BACKEND_OPTIONS,
    COPY,
    DEVICE_TARGETS,
    INHERIT,
    MAX_MEMORY,
    RUNTIME,
    LinkOptions,
)
from syclink.plan.findings import Finding, Policy
from syclink.plan.request import ImageOptions, SharingOptions
from syclink.resources import machine
from syclink.targets.parse import parse_targets
from syclink.targets.target import DeviceTarget


class Settings(NamedTuple):
    """The parsed options and flags of one link. They never change once they are read."""

    options: LinkOptions
    driver_flags: tuple[Argument, ...]
    """The flags on the driver's command line, and those passed on in our options."""
    device: DeviceFlags
    images: ImageOptions
    sharing: SharingOptions
    jobs: int
    policy: Policy
    launcher: tuple[str, ...]
    max_memory: float
    only_idle_cores: bool = False
    """Whether a second unit starts only on an idle core, as when many compiles run at once."""

    def has_flag(self, properties: int) -> bool:
        """Say whether any of the driver's flags has one of these properties."""
        return _has(self.driver_flags, properties)

    @property
    def has_lto(self) -> bool:
        return self.has_flag(flag_table.LTO)

    def enforce(self, findings: Iterable[Finding]) -> None:
        """Print the findings that are not allowed, and raise if any of them stops the link."""
        judged = self.policy.apply(findings)
        for each in judged:
            if not each.allowed:
                print(each, file=sys.stderr)
        if self.policy.fails(judged):
            raise ReportedError


def read_settings(
    options: LinkOptions, arguments: Sequence[Argument] = (), driver: str = ""
) -> Settings:
    """Check our options and the driver's arguments. Raises UsageError for a mistake in either."""
    options = with_native_resolved(options, driver)
    flags = (*filter(is_option, arguments), *options.driver_flags)
    backend = list(map(backend_flag, dict.fromkeys(options.backend_options)))
    size_limit()  # validate these two now, rather than at the end of a long link
    remote_address()
    device = sort_flags(flags, _named_targets(options), backend)
    _refuse_unsupported(flags, device.targets)
    switches = [flag[0] for flag in flags if flag_table.has(flag, flag_table.IMPORTS)]
    imports = bool(switches) and not switches[-1].startswith("-fno-")
    linking = _shared_linking(options.shared_linking, RUNTIME if imports else COPY)
    return Settings(
        options=options,
        driver_flags=flags,
        device=device,
        images=ImageOptions(
            device.split,
            _has(flags, flag_table.KEEPS_FUNCTIONS),
            _has(flags, flag_table.COMPRESSES),
        ),
        sharing=SharingOptions(
            linking, options.stale_guard, options.device_interface, options.hidden_exports, imports
        ),
        jobs=_jobs(options, flags),
        policy=Policy.parse(options.strict, options.allow),
        launcher=tuple(response.split(options.launcher)),
        max_memory=_max_memory(options.max_memory),
    )


def with_native_resolved(options: LinkOptions, driver: str, record: str = "") -> LinkOptions:
    """Replace the target `native` in the options by the targets that it stands for."""
    if not any("native" in word.lower() for word in options.words):
        return options
    from syclink.toolchain.probe.native import Native

    native = Native(options.compiler, driver, record)
    words = []
    for word in options.words:
        value = word.partition("=")[2]
        target, _, text = value.partition("=")
        if DEVICE_TARGETS.is_in([word]):
            words.append(DEVICE_TARGETS.word(native.expand(value)))
        elif BACKEND_OPTIONS.is_in([word]) and (found := native.expand(target)) != target:
            words += [BACKEND_OPTIONS.word(f"{each}={text}") for each in found.split(",")]
        else:
            words.append(word)
    return LinkOptions(words)


def _has(flags: Sequence[Argument], properties: int) -> bool:
    return any(flag_table.has(flag, properties) for flag in flags)


def _named_targets(options: LinkOptions) -> tuple[DeviceTarget, ...]:
    if options.device_targets is not None:
        return parse_targets(options.device_targets)
    # Meson passes on the flags of static libraries too. If the target lists differ, use none.
    lists = {() if each in ("", INHERIT) else parse_targets(each) for each in options.build_targets}
    return lists.pop() if len(lists) == 1 else ()


def _refuse_unsupported(flags: Sequence[Argument], targets: Sequence[DeviceTarget]) -> None:
    for flag in flags:
        if flag_table.has(flag, flag_table.REFUSED):
            raise UsageError(f"{flag[0]} is not supported for SYCL code; use `syclink prelink`")
        if flag_table.has(flag, flag_table.SPIR_ONLY) and not all(t.is_spir for t in targets):
            raise UsageError(f"{flag[0]} is not supported for NVIDIA or AMD targets; drop it")


def _shared_linking(text: str | None, default: str) -> str:
    mode = default if text is None else text.strip().lower()
    if mode not in (COPY, RUNTIME):
        advice = did_you_mean(mode, [COPY, RUNTIME])
        raise UsageError(f"--shared-linking is copy or runtime, not '{text}'{advice}")
    return mode


def _jobs(options: LinkOptions, flags: Sequence[Argument]) -> int:
    """Return how many units may be built at once: by --jobs, the driver's limit, or the cores."""
    if options.jobs is not None:
        return _count("--jobs", options.jobs)
    cores = machine.cores()
    limits = [flag[0].partition("=") for flag in flags if flag_table.has(flag, flag_table.JOBS)]
    return min(cores, _count(limits[-1][0], limits[-1][2])) if limits else cores


def _max_memory(text: str | None) -> float:
    size = float("inf") if text is None else parse_size(MAX_MEMORY.name, text)
    if size < 1 << 20:  # probably a number without its unit
        raise UsageError(f"{MAX_MEMORY.name} is '{text}'; give a size such as 500M or 8G")
    return size


def _count(name: str, text: str) -> int:
    if not text.strip().isdecimal() or len(text) > 9 or int(text) < 1:
        raise UsageError(f"{name} takes a whole number above 0, not '{text}'")
    return int(text)
