"""Spells the command of CUDA's fatbinary so that every toolkit takes it without complaint.

Drivers up to 2025.3 write `--image=profile=`, which CUDA 12.9 warns of and 13 refuses.
"""

import os
import shlex

from syclink.scratch import write_file
from syclink.toolchain.probe.dry_run import tool_of

_SPELLINGS = {
    "--image=profile=compute_": "--image3=kind=ptx,sm=",
    "--image=profile=sm_": "--image3=kind=elf,sm=",
}


def respell(word: str) -> str:
    """Return one of a driver's words as today's toolkits want it."""
    for old, new in _SPELLINGS.items():
        if word.startswith(old):
            return new + word.removeprefix(old)
    return word


def is_fatbinary(command: list[str]) -> bool:
    return tool_of(command).endswith("fatbinary")


def joined(commands: list[list[str]]) -> list[str]:
    """Return the first command, with the members of the others added."""
    first, *others = commands
    return [*first, *(word for other in others for word in other if word.startswith("--image"))]


def write_respelling_script(fatbinary: str, folder: str) -> str:
    """Write a stand-in for fatbinary, for when the driver runs it. Return its folder, for -B."""
    cases = "".join(
        f'    {old}*) word="{new}${{word#{old}}}" ;;\n' for old, new in _SPELLINGS.items()
    )
    loop = f'for word do\n  case $word in\n{cases}  esac\n  set -- "$@" "$word"\n  shift\ndone\n'
    text = f'#!/bin/sh\n{loop}exec {shlex.quote(fatbinary)} "$@"\n'
    script = write_file(folder, os.path.basename(fatbinary), os.fsencode(text))
    os.chmod(script, 0o700)
    return os.path.dirname(script)
