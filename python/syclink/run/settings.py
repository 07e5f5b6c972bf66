"""A link's options and its driver's flags, checked and turned into values."""

import os
from typing import NamedTuple

from syclink import cache
from syclink.errors import UsageError, did_you_mean
from syclink.linkline import device_flags, driver, response
from syclink.linkline.device_flags import DeviceFlags
from syclink.linkline.driver import Argument
from syclink.linkline.options import Options
from syclink.plan.findings import Policy
from syclink.plan.model import COPY, RUNTIME
from syclink.targets.parse import parse_targets
from syclink.targets.target import DeviceTarget


class Settings(NamedTuple):
    options: Options
    driver_flags: list[Argument]
    device: DeviceFlags
    shared_linking: str
    jobs: int
    policy: Policy
    launcher: list[str]

    def has_flag(self, *prefixes: str) -> bool:
        return any(argument[0].startswith(prefixes) for argument in self.driver_flags)


def read_settings(options: Options, arguments: list[Argument]) -> Settings:
    """`arguments` are those that the driver itself was given."""
    handed_over = [tuple(flag.split("\n", 1)) for flag in options.all("--driver-flag")]
    flags = [*filter(driver.is_option, arguments), *handed_over]
    backend = list(map(device_flags.backend_flag, dict.fromkeys(options.all("--backend-options"))))
    cache.size_limit()  # a mistake in it should not wait for the end of a long link
    return Settings(
        options=options,
        driver_flags=flags,
        device=device_flags.sort_flags(flags, _named_targets(options), backend),
        shared_linking=_shared_linking(options.last("--shared-linking", COPY)),
        jobs=_jobs(options.last("--jobs", str(len(os.sched_getaffinity(0))))),
        policy=Policy.parse("--strict" in options, options.all("--allow")),
        launcher=response.split(options.last("--launcher")),
    )


def _named_targets(options: Options) -> tuple[DeviceTarget, ...]:
    if "--device-targets" in options:
        return parse_targets(options.last("--device-targets"))
    # Meson gives a link the flags of its static libraries too. Where they differ, none rules.
    lists = set(map(parse_targets, options.all("--build-targets")))
    return lists.pop() if len(lists) == 1 else ()


def _shared_linking(text: str) -> str:
    mode = text.strip().lower()
    if mode not in (COPY, RUNTIME):
        advice = did_you_mean(mode, [COPY, RUNTIME])
        raise UsageError(f"--shared-linking is copy or runtime, not '{text}'{advice}")
    return mode


def _jobs(text: str) -> int:
    if not text.strip().isdecimal() or len(text) > 9 or int(text) < 1:
        raise UsageError(f"--jobs takes a whole number above 0, not '{text}'")
    return int(text)
