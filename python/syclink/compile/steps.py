"""Recognises the steps of a SYCL compile in the driver's `-###` output.

A compile has a device pass for each target, which also writes the integration header and footer.
The host pass reads the last target's, and the bundler joins all the outputs. Any other sequence is
left to the driver.
"""

from collections.abc import Collection
from typing import NamedTuple

from syclink import patterns
from syclink.toolchain.probe.dry_run import TEMPORARY, TEMPORARY_FILE, Command, expect, tool_of

HEADER, FOOTER = "-fsycl-int-header=", "-fsycl-int-footer="
_PACKAGERS = ("clang-offload-packager", "llvm-offload-binary")
_BUNDLER = "clang-offload-bundler"
# What may follow a device pass: the translation to SPIR-V, or with -fno-sycl-rdc a device link.
_FOLLOWERS = (
    *("llvm-spirv", _BUNDLER, "llvm-link", "sycl-post-link", "file-table-tform", "llvm-foreach"),
    *("clang-offload-wrapper", "llc", "clang"),
)
_SIDE_FILE_OPTION = patterns.deferred(r"-[\w-]*\b(file|output|trace|report|record|stats|dump)")
_KNOWN_FILE_OPTIONS = (
    *("-main-file-name", "-full-main-file-name", "-fsycl-use-main-file-name"),
    *("-dependency-file", "-split-dwarf-"),
)


def value_of(command: Command, flag: str) -> str:
    return command[command.index(flag) + 1]


def output_of(command: Command) -> str:
    return value_of(command, "-o")


def without(command: Command, valued: Collection[str], starts: tuple[str, ...] = ()) -> Command:
    """Remove from a command the `valued` flags with their values, and the words with a start."""
    kept, words = [], iter(command)
    for word in words:
        if word in valued:
            next(words)
        elif not word.startswith(starts):
            kept.append(word)
    return kept


class DevicePass(NamedTuple):
    command: Command
    followers: list[Command]
    """The commands that turn its bitcode into the object's device code, such as llvm-spirv."""

    @property
    def bitcode(self) -> str:
        return output_of(self.command)


class Steps(NamedTuple):
    """The commands of one compile. Temporary files are named as in `DryRun`."""

    listing: list[Command]
    """In icpx 2024, this preprocesses the host code for the dependency file."""
    devices: list[DevicePass]
    packager: list[Command]
    """In the new offload driver, this packs the device code for the host pass to embed."""
    host: list[Command]
    """The host pass or -fsycl-host-compiler's command, after any that appends the footer."""
    bundler: list[Command]
    header: str
    footer: str

    @property
    def writes_side_files(self) -> bool:
        """Whether the passes must run in order, as all may write one file such as a time trace."""
        return any(
            _SIDE_FILE_OPTION.match(word) and not word.startswith(_KNOWN_FILE_OPTIONS)
            for device in self.devices
            for word in device.command
        )

    @property
    def can_rename_kernels(self) -> bool:
        """Whether a kernel's name is only in its symbol. A sanitizer's tables have it too."""
        words = (word for device in self.devices for word in device.command)
        return not any(word.startswith("-fsanitize=") for word in words)

    @property
    def has_own_host_compiler(self) -> bool:
        return not _is_pass(self.host[-1], "-fsycl-is-host")


def _is_pass(command: Command, side: str) -> bool:
    return tool_of(command) == "clang" and command[1:2] == ["-cc1"] and side in command


def _temporary_file(command: Command, option: str) -> str:
    values = [word.removeprefix(option) for word in command if word.startswith(option)]
    expect(len(values) == 1 and values[0].startswith(TEMPORARY))
    return values[0]


def recognise(commands: list[Command]) -> Steps:
    """Sort a dry run's commands into steps. Raise UnknownStepError if any is not as expected."""
    pending = list(commands)

    def take_last(*tools: str) -> list[Command]:
        return [pending.pop()] if pending and tool_of(pending[-1]) in tools else []

    bundler = take_last(_BUNDLER)
    expect(pending and "-o" in pending[-1])
    last = pending.pop()
    host, packager = [*take_last("append-file"), last], take_last(*_PACKAGERS)
    expect(pending and len(bundler + packager) == 1)
    listing = [pending.pop(0)] if _is_pass(pending[0], "-fsycl-is-host") else []
    expect(all("-Eonly" in command for command in listing))

    passes = [command for command in pending if _is_pass(command, "-fsycl-is-device")]
    files = {
        (_temporary_file(command, HEADER), _temporary_file(command, FOOTER)) for command in passes
    }
    expect(len(files) == 1 and all({"-emit-llvm-bc", "-o"} <= set(each) for each in passes))
    header, footer = files.pop()
    expect(header in last and ("-cc1" not in last or _is_pass(last, "-fsycl-is-host")))
    others = [command for command in pending if command not in passes]
    expect(all(tool_of(each) in _FOLLOWERS and each[1] != "-cc1" for each in others))
    devices = [_with_followers(command, others) for command in passes]
    expect(sum(len(device.followers) for device in devices) == len(others))
    expect(all(device.bitcode.startswith(TEMPORARY) for device in devices))
    return Steps(listing, devices, packager, host, bundler, header, footer)


def _with_followers(command: Command, others: list[Command]) -> DevicePass:
    """Find the commands that are connected to a pass's bitcode by their temporary files."""
    files = {DevicePass(command, []).bitcode}
    # Several targets' commands may name the same folder, which has no suffix.
    named = [{f for f in TEMPORARY_FILE.findall(" ".join(each)) if "." in f} for each in others]
    while new := set().union(*(each for each in named if each & files)) - files:
        files |= new
    return DevicePass(command, [c for c, own in zip(others, named, strict=True) if own & files])
