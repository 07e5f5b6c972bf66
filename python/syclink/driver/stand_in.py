"""Recognises `syclink-icpx`, the command that stands in for the compiler, under any name."""

import os

from syclink import process
from syclink.errors import ToolError

NAME = "syclink-icpx"
WRAPPER_FOLDER = "syclink-wrapper/bin"
"""The end of the path of every folder that `syclink wrapper-dir` makes."""
PROBE = "--syclink-stands-in"
"""A flag that only we accept. We answer it with NAME."""

_NESTING, _DEEPEST = "_SYCLINK_NESTING", 6
_CACHES = ("ccache", "sccache")
_SCRIPT_BYTES, _MOST_ANCESTORS = 4096, 3


def is_stand_in(program: str) -> bool:
    """Say whether a program is our command, a link to it, or a script that names it."""
    if os.path.basename(program) == NAME:
        return True
    path = process.find_program(program)
    return path is not None and (os.path.realpath(path).endswith(NAME) or _names_us(path))


def _names_us(path: str) -> bool:
    # A script of another name, such as an MPI wrapper, has work of its own to do.
    if os.path.basename(path) != "icpx" or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        start = file.read(_SCRIPT_BYTES)
    return start.startswith(b"#!") and NAME.encode() in start


def is_wrapper_folder(folder: str) -> bool:
    return os.path.realpath(folder).endswith(WRAPPER_FOLDER)


def find_other(name: str) -> str | None:
    """Find a program on PATH that does not lead back to us."""
    found = (process.find_program(name, [folder]) for folder in os.get_exec_path())
    for path in filter(None, found):
        # A cache that poses as the compiler runs the next one on PATH, which may be us.
        real = os.path.realpath(path)
        if not is_stand_in(path) and not (real.endswith(_CACHES) and real == calling_cache()):
            return path
    return None


def calling_cache() -> str:
    """Return the path of the compiler cache that has run us, perhaps through a wrapper, or ""."""
    for each in process.ancestors(_MOST_ANCESTORS):
        try:
            program = os.readlink(f"/proc/{each}/exe")
        except OSError:  # it has ended, or is another user's
            break
        if os.path.basename(program) in _CACHES:
            return program
    return ""


def count_nesting() -> None:
    """Raise if the programs that we take for the compiler keep running us."""
    os.environ[_NESTING] = os.environ.get(_NESTING, "") + "+"
    if len(os.environ[_NESTING]) > _DEEPEST:
        raise ToolError(f"the compiler runs {NAME} again; set SYCLINK_COMPILER to the real icpx")
