"""Parses what a driver prints under `-###`."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from syclink import patterns
from syclink.linkline import response

TEMPORARY = "<temporary>"
TEMPORARY_FILE = patterns.deferred(rf"{TEMPORARY}/\d+[.\w-]*")
_NEW_DRIVER_TOOLS = ("clang-linker-wrapper", "clang-offload-packager", "llvm-offload-binary")
_DIAGNOSTIC = patterns.deferred(r"\S+: (?:command line )?(?:warning|remark|note)\b")


Command = list[str]


class UnknownStepError(Exception):
    """A dry run has a step that we do not recognise, so the driver must run the commands."""


def expect(condition: object) -> None:
    if not condition:
        raise UnknownStepError


class DryRun(NamedTuple):
    """The output of `-###`. Temporary files are numbered, as in `<temporary>/3.bc`."""

    producer: str
    commands: list[list[str]]
    configuration: list[str]
    warnings: str
    errors: list[str]
    dropped: tuple[str, ...] = ()
    """The flags that were dropped because this driver refuses them."""
    added: tuple[tuple[str, ...], ...] = ()
    """The flags that were added to make the driver run these commands."""


def parse_dry_run(text: str, folder: str) -> DryRun:
    """Parse the output of a driver whose input, output and temporary files are all in `folder`."""
    lines = text.splitlines()
    numbers: dict[str, int] = {}

    def numbered(path: re.Match[str]) -> str:
        number = numbers.setdefault(path[0], len(numbers))
        return f"{TEMPORARY}/{number}{os.path.splitext(path[1])[1]}"

    # The driver names its files after the source, whose name may hold spaces.
    temporary = re.compile(rf"{re.escape(folder)}(/[^,]*-[0-9a-f]{{6}}\.\w+(?=,|$)|[^,\s]*)")
    commands = (response.split(line) for line in lines if line.startswith(' "'))
    return DryRun(
        producer=next((line for line in lines if _names_release(line)), ""),
        commands=[[temporary.sub(numbered, word) for word in words] for words in commands],
        configuration=re.findall(r"^Configuration file: (.*)", text, re.MULTILINE),
        warnings="".join(f"{line}\n" for line in lines if _DIAGNOSTIC.match(line)),
        errors=[line for line in lines if "error: " in line and not line.startswith(" ")],
    )


def messages_in(text: str) -> str:
    """Return what the driver prints in a real run too: all but the commands and the version."""
    titles = "Thread model|InstalledDir|Build config|Configuration file"
    banner = rf"^.*\nTarget: .*\n(?:(?:{titles}): .*\n)*"
    return re.sub(rf'(?m){banner}|^ (?:".*|\(in-process\))\n', "", text)


def _names_release(line: str) -> bool:
    return bool(re.search("Compiler |version ", line)) and not _DIAGNOSTIC.match(line)


def uses_new_driver(run: DryRun) -> bool:
    """Say whether these are the commands of the new offload driver."""
    return any(tool_of(command) in _NEW_DRIVER_TOOLS for command in run.commands)


def tool_of(command: list[str]) -> str:
    """Return a command's program name without its version: `clang` for `clang-21`."""
    return re.sub(r"-[0-9.]+$", "", os.path.basename(command[0]))


def tool_commands(run: DryRun) -> Iterator[list[str]]:
    """Yield the commands that the driver would run, including those nested in llvm-foreach."""
    for command in run.commands:
        yield command
        if "--" in command[:-1]:  # llvm-foreach runs what follows
            yield command[command.index("--") + 1 :]
