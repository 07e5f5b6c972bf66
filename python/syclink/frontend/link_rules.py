"""Parses link commands as build systems write them, with or without `syclink link`."""

import os

from syclink.driver.line import DriverLine
from syclink.linkline import options, response
from syclink.linkline.options import LinkOptions
from syclink.process import find_program

# These programs run another command, which we would mistake for their own arguments.
_RUNNERS = frozenset("sh bash dash zsh env cmake python perl".split())
_LINKERS = frozenset("ld lld mold".split())


def split_syclink_link(command: list[str]) -> tuple[LinkOptions, list[str]] | None:
    """Return the options and the command of the last `syclink link` in a command, if it has one."""
    for index in reversed(range(len(command) - 1)):
        if command[index + 1] == "link" and _is_syclink(command[index]):
            return options.parse(command[index + 2 :], (*options.LINK_OPTIONS, options.ONLY_UNIT))
    return None


def _is_syclink(program: str) -> bool:
    return "syclink" in map(os.path.basename, (program, os.path.realpath(program)))


def obstacle_in(rule: str) -> str:
    """Say why a CMake rule's command cannot be prefixed with `syclink link`, or return ""."""
    words = response.split(rule.replace("<TARGET>", "output").replace("<OBJECTS>", "object.o"))
    if not words or not find_program(words[0]) or {"&&", "||", "|"}.intersection(words):
        return "is not one plain command"
    line = DriverLine.of_command(words)
    name = os.path.basename(line.program[-1])
    if _LINKERS.intersection((name.partition(".")[0], name.rpartition("-")[2])):
        return f"runs the linker {name} without a compiler driver"
    if name.rstrip(".0123456789") in _RUNNERS or not line.links:
        return f"runs {name}, and not as a compiler driver that links"
    return ""
