"""Describes the processor that opencl-aot compiles for: the local one, unless -march is given."""

import os
from collections.abc import Iterable

from syclink.toolchain.probe.dry_run import tool_of

_VARIABLE = "CL_CONFIG_CPU_TARGET_ARCH"
DESCRIPTION_IN_SHELL = f'"$(grep -m1 ^flags /proc/cpuinfo)${{{_VARIABLE}-}}"'
"""A shell expression that expands to the `description` of the machine that runs it."""


def description() -> str:
    """Return this processor's features, and the variable that overrides them."""
    with open("/proc/cpuinfo") as file:
        features = next((line for line in file if line.startswith("flags")), "")
    return features.rstrip("\n") + os.environ.get(_VARIABLE, "")


def is_named(commands: Iterable[list[str]]) -> bool:
    """Say whether these commands tell opencl-aot which processor to compile for."""
    words = (word for command in commands if tool_of(command) == "opencl-aot" for word in command)
    return any(word.partition("=")[0] in ("-march", "--march") for word in words)
