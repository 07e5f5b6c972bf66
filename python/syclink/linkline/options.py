"""Syclink's link options: one table for the command line, SYCLINK_OPTIONS and the link hook.

argparse is not used, because importing it would take half the time allowed for a link without SYCL.
"""

from __future__ import annotations

import os

from syclink.errors import HelpRequest, UsageError, did_you_mean

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Final


VARIABLE = "SYCLINK_OPTIONS"


class Option:
    """An option's name, the placeholder of its value if it takes one, and its help.

    An option without help is internal. The methods expect words in the form that `parse` returns.
    """

    def __init__(self, name: str, placeholder: str = "", about: str = "") -> None:
        self.name = name
        self.placeholder = placeholder
        self.about = about

    def word(self, value: str = "") -> str:
        """Spell the option as one word."""
        return f"{self.name}={value}" if self.placeholder else self.name

    def values(self, words: Iterable[str]) -> tuple[str, ...]:
        """Return the value of each use of the option."""
        return tuple(w.partition("=")[2] for w in words if w.partition("=")[0] == self.name)

    def last(self, words: Iterable[str]) -> str | None:
        """Return the value of the last use of the option, or None if there is none."""
        return (None, *self.values(words))[-1]

    def is_in(self, words: Iterable[str]) -> bool:
        return bool(self.values(words))


INHERIT = "inherit"
"""Stands for the device targets of a Meson build target's libraries."""

# fmt: off
LINK_OPTIONS = (
    DEVICE_TARGETS := Option(
        "--device-targets", "LIST", "targets to link for (default: all that the inputs have)"),
    BACKEND_OPTIONS := Option(
        "--backend-options", "TARGET=OPTIONS", "options for one target's backend; may repeat"),
    SHARED_LINKING := Option(
        "--shared-linking", "copy|runtime",
        "how kernels call into shared libraries (default: copy)"),
    JOBS := Option("--jobs", "N", "units to build at once (default: one for each core)"),
    MAX_MEMORY := Option("--max-memory", "SIZE", "memory for the units that are built at once"),
    CALLS_INTO := Option(
        "--calls-into", "LIBRARY", "a library for an -fsycl-link step to read; may repeat"),
    STRICT := Option("--strict", "", "fail on warnings"),
    ALLOW := Option(
        "--allow", "NAME[:FILE|:SYMBOL]", "accept a finding, or one case of it; may repeat"),
    NO_DEVICE_INTERFACE := Option(
        "--no-device-interface", "", "export no device functions from a shared library"),
    NO_HIDDEN_EXPORTS := Option(
        "--no-hidden-exports", "", "export no device function that is hidden from host code"),
    NO_STALE_GUARD := Option(
        "--no-stale-guard", "", "add no guards against stale copies of functions"),
    COMPATIBLE_WITH := Option(
        "--compatible-with", "OLD", "let programs linked with OLD still load; may repeat"),
    NO_RPATH := Option("--no-rpath", "", "keep the compiler's library folder out of the run path"),
    LAUNCHER := Option(
        "--launcher", "COMMAND", "run each unit's compiler through this command, such as srun"),
    SUMMARY := Option("--summary", "", "say how many units were reused, and which were built"),
    EXPLAIN := Option("--explain", "", "say why each unit that was built missed the cache"),
    TRACE := Option("--trace", "FILE", "write a Chrome trace of the link, or add it to one"),
    COMPILER := Option(
        "--compiler", "PATH", "the SYCL compiler (default: SYCLINK_COMPILER, the driver, icpx)"),
)
# Only Syclink itself passes these, to the link hook.
HOOK_OPTIONS = (
    REQUIRED := Option("--required"),  # makes a link fail if it bypasses the hook
    BUILD_TARGETS := Option("--build-targets", "LIST"),  # what a Meson dependency compiles for
    PROFILE_OPTIONS := Option("--profile-options", "TARGET=OPTIONS"),  # from a Meson profile
    DRIVER_FLAG := Option("--driver-flag", "FLAG"),  # a driver's flag for the device link alone
    DRIVER_COMMAND := Option("--driver-command", "FILE"),  # holds the driver's command line
    LINKER := Option("--linker", "PATH"),
    PLAN := Option("--plan", "FILE"),  # write the plan to this file, and link nothing
    ONLY_UNIT := Option("--only-unit", "NAME"),
    OUTPUT_NAME := Option("--output-name", "FILE"),
)
# fmt: on
COPY, RUNTIME = "copy", "runtime"  # the values of --shared-linking
# These mean nothing for an archive.
FINAL_LINK_OPTIONS = (NO_DEVICE_INTERFACE, NO_HIDDEN_EXPORTS, COMPATIBLE_WITH, NO_RPATH, CALLS_INTO)
PRELINK_OPTIONS = tuple(option for option in LINK_OPTIONS if option not in FINAL_LINK_OPTIONS)


class LinkOptions:
    """The link options as given, not yet checked. `words` holds each as `--name[=value]`."""

    def __init__(self, words: Iterable[str] = ()) -> None:
        self.words: Final = list(words)
        given = self.words
        self.device_targets: Final = DEVICE_TARGETS.last(given)
        self.backend_options: Final = BACKEND_OPTIONS.values(given)
        self.shared_linking: Final = SHARED_LINKING.last(given)
        self.jobs: Final = JOBS.last(given)
        self.max_memory: Final = MAX_MEMORY.last(given)
        self.calls_into: Final = CALLS_INTO.values(given)
        self.profile_options: Final = PROFILE_OPTIONS.values(given)
        self.strict: Final = STRICT.is_in(given)
        self.allow: Final = ALLOW.values(given)
        self.device_interface: Final = not NO_DEVICE_INTERFACE.is_in(given)
        self.hidden_exports: Final = not NO_HIDDEN_EXPORTS.is_in(given)
        self.stale_guard: Final = not NO_STALE_GUARD.is_in(given)
        self.compatible_with: Final = COMPATIBLE_WITH.values(given)
        self.rpath: Final = not NO_RPATH.is_in(given)
        self.launcher: Final = LAUNCHER.last(given) or ""
        self.summary: Final = SUMMARY.is_in(given)
        self.explain: Final = EXPLAIN.is_in(given)
        self.trace: Final = TRACE.last(given)
        self.compiler: Final = COMPILER.last(given) or ""
        self.build_targets: Final = BUILD_TARGETS.values(given)
        self.driver_flags: Final = tuple(tuple(f.split("\n", 1)) for f in DRIVER_FLAG.values(given))
        self.driver_command: Final = DRIVER_COMMAND.last(given)
        self.linker: Final = LINKER.last(given)
        self.plan: Final = PLAN.last(given)
        self.only_units: Final = ONLY_UNIT.values(given)
        self.output_name: Final = OUTPUT_NAME.last(given)

    def plus(self, *words: str) -> LinkOptions:
        """Return these options followed by more, which take precedence."""
        return LinkOptions([*self.words, *words])

    def without(self, *dropped: Option) -> LinkOptions:
        return LinkOptions(w for w in self.words if not any(o.is_in([w]) for o in dropped))


def driver_flag(argument: tuple[str, ...]) -> str:
    """Encode a driver's flag, with its value if it has one, as a --driver-flag option."""
    return DRIVER_FLAG.word("\n".join(argument))


def parse(words: Sequence[str], accepted: Sequence[Option]) -> tuple[LinkOptions, list[str]]:
    """Read a command's options, up to `--` or the first word that is not an option.

    Return them and the words that follow. Raise UsageError for an option that is not `accepted`.
    """
    table = {option.name: option for option in accepted}
    parsed = []
    index = 0
    while index < len(words) and words[index].startswith("-"):
        name, equals, value = words[index].partition("=")
        index += 1
        if name == "--":
            break
        if name in ("-h", "--help"):
            raise HelpRequest(describe(accepted))
        if name.startswith("-j") and JOBS in accepted:
            name, equals, value = JOBS.name, name[2:], name[2:]
        if name not in table:
            public = [option.name for option in accepted if option.about]
            if any(name == option.name for option in LINK_OPTIONS):
                raise UsageError(f"this command does not take {name}; it takes {', '.join(public)}")
            raise UsageError(f"unknown option '{name}'{did_you_mean(name, public)}")
        option = table[name]
        if equals and not option.placeholder:
            raise UsageError(f"{name} takes no value")
        if option.placeholder and not equals:
            if index == len(words) or words[index] == "--":
                raise UsageError(f"{name} needs a value: {option.placeholder}")
            value = words[index]
            index += 1
        parsed.append(option.word(value))
    return LinkOptions(parsed), list(words[index:])


def merge(from_build: Iterable[str], from_command: Iterable[str] = ()) -> LinkOptions:
    """Return the options in force: a build file's, then the command's, then SYCLINK_OPTIONS.

    Where an option is given twice, the later one wins.
    """
    from_environment: list[str] = []
    if text := os.environ.get(VARIABLE):
        from syclink.linkline import response

        parsed, rest = parse(response.split(text), LINK_OPTIONS)
        if rest:
            raise UsageError(f"{VARIABLE} holds '{rest[0]}', which is not an option")
        from_environment = parsed.words
    return LinkOptions([*from_build, *from_command, *from_environment])


def is_disabled() -> bool:
    """Say whether SYCLINK_DISABLE asks for the compiler's own device link."""
    value = os.environ.get("SYCLINK_DISABLE", "")
    return value.strip().lower() not in ("", "0", "no", "off", "false")


def describe(accepted: Sequence[Option]) -> str:
    """Return the help text for these options."""
    return "".join(f"\n  {f'{o.name} {o.placeholder}':<34}{o.about}" for o in accepted if o.about)
