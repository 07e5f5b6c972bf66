"""Link options. One table serves the command line, SYCLINK_OPTIONS and the hook.

argparse is not used here: importing it would take half of what a link without SYCL may cost.
"""

from __future__ import annotations

import os

from syclink.errors import UsageError, did_you_mean

# Name, the placeholder of its value if it takes one, and help. No help: for Syclink's own use.
LINK_OPTIONS = {
    "--device-targets": ("LIST", "targets to link for (default: all that the inputs have)"),
    "--backend-options": ("TARGET=OPTIONS", "options for one target's backend; may repeat"),
    "--shared-linking": ("copy|runtime", "how kernels call into shared libraries (default: copy)"),
    "--jobs": ("N", "units to build at once (default: one for each core)"),
    "--strict": ("", "fail on warnings"),
    "--allow": ("NAME[:FILE]", "let a finding pass, everywhere or for one file; may repeat"),
    "--no-device-interface": ("", "export no device functions from a shared library"),
    "--no-stale-guard": ("", "do not tie copied functions to their library"),
    "--no-rpath": ("", "keep the compiler's library folder out of the run path"),
    "--launcher": ("COMMAND", "run each unit's compiler through this command, such as srun"),
    "--summary": ("", "say how many units were built and reused"),
    "--trace": ("FILE", "write a Chrome trace of the link"),
    "--compiler": ("PATH", "the SYCL compiler (default: SYCLINK_COMPILER, the driver, icpx)"),
    "--required": ("", ""),
    "--build-targets": ("LIST", ""),
    "--driver-flag": ("FLAG", ""),
    "--linker": ("PATH", ""),
    "--plan": ("FILE", ""),
    "--only-unit": ("NAME", ""),
    "--output-name": ("FILE", ""),
}


class Options:
    """Options in the order given, each as `--name` or `--name=value`."""

    def __init__(self, words: list[str]) -> None:
        self.words = words

    def all(self, name: str) -> list[str]:
        return [w.partition("=")[2] for w in self.words if w.partition("=")[0] == name]

    def last(self, name: str, default: str = "") -> str:
        return (self.all(name) or [default])[-1]

    def __contains__(self, name: str) -> bool:
        return bool(self.all(name))


def parse(
    words: list[str], extra: dict[str, tuple[str, str]] | None = None
) -> tuple[Options, list[str]]:
    """The options, and what follows `--` or the first word that is no option."""
    table = LINK_OPTIONS | (extra or {})
    parsed = []
    index = 0
    while index < len(words) and words[index].startswith("-"):
        name, equals, value = words[index].partition("=")
        index += 1
        if name == "--":
            break
        if name.startswith("-j") and name not in table:
            name, equals, value = "--jobs", name[2:], name[2:]
        if name not in table:
            public = [known for known, (_, text) in table.items() if text]
            raise UsageError(f"unknown option '{name}'{did_you_mean(name, public)}")
        if not table[name][0]:
            if equals:
                raise UsageError(f"{name} takes no value")
            parsed.append(name)
            continue
        if not equals:
            if index == len(words) or words[index] == "--":
                raise UsageError(f"{name} needs a value: {table[name][0]}")
            value = words[index]
            index += 1
        parsed.append(f"{name}={value}")
    return Options(parsed), words[index:]


def from_environment() -> list[str]:
    text = os.environ.get("SYCLINK_OPTIONS")
    if not text:
        return []
    from syclink.linkline import response

    options, rest = parse(response.split(text))
    if rest:
        raise UsageError(f"SYCLINK_OPTIONS holds '{rest[0]}', which is no option")
    return options.words


def is_disabled() -> bool:
    value = os.environ.get("SYCLINK_DISABLE", "")
    return value.strip().lower() not in ("", "0", "no", "off", "false")


def describe(usage: str, about: str, extra: dict[str, tuple[str, str]] | None = None) -> str:
    rows = ((extra or {}) | LINK_OPTIONS).items()
    lines = [f"  {f'{name} {value}':<34}{text}" for name, (value, text) in rows if text]
    return "\n".join((f"usage: syclink {usage}", "", about, "", "options:", *lines))
