"""Rewrites the options of CUDA's fatbinary into a form that every toolkit accepts.

Drivers up to 2025.3 write `--image=profile=`, which CUDA 12.9 warns of and 13 refuses.
"""

from syclink.scratch import write_script
from syclink.toolchain.probe.dry_run import tool_of

_SPELLINGS = {
    "--image=profile=compute_": "--image3=kind=ptx,sm=",
    "--image=profile=sm_": "--image3=kind=elf,sm=",
}


def respell(word: str) -> str:
    """Rewrite one of the driver's fatbinary options in the syntax of current toolkits."""
    for old, new in _SPELLINGS.items():
        if word.startswith(old):
            return new + word.removeprefix(old)
    return word


def is_fatbinary(command: list[str]) -> bool:
    return tool_of(command).endswith("fatbinary")


def joined(commands: list[list[str]]) -> list[str]:
    """Return the first fatbinary command, with the `--image` options of the others added."""
    first, *others = commands
    return [*first, *(word for other in others for word in other if word.startswith("--image"))]


def write_respelling_script(fatbinary: str, folder: str) -> str:
    """Write a script that applies `respell` and then runs fatbinary. Return its folder, for -B."""
    cases = "".join(
        f'    {old}*) word="{new}${{word#{old}}}" ;;\n' for old, new in _SPELLINGS.items()
    )
    loop = f'for word do\n  case $word in\n{cases}  esac\n  set -- "$@" "$word"\n  shift\ndone\n'
    return write_script(folder, fatbinary, loop)
