"""Reads a file that one of the compiler's tools wrote, without trusting the tool's exit status.

Some tools exit with 0 when the disk is full, and the next tool accepts their truncated output.
"""

import os

from syclink.errors import InputError, ToolError
from syclink.formats.files import View


def incomplete(failure: str, tool: str) -> ToolError:
    """Return the error for a tool that claimed success, but did not write all of its output."""
    return ToolError(f"{failure}: {tool} wrote no output, or only part of it; is the disk full?")


def read_code(path: str, failure: str, tool: str) -> bytes:
    """Return a file of bitcode, SPIR-V or machine code. Raise unless it is whole."""
    from syclink.formats.images import symbols

    try:
        view = View.of_file(path)
        symbols.read_code(view)
        return view.read()
    except (InputError, FileNotFoundError):
        raise incomplete(failure, tool) from None


def read_lines(path: str, failure: str, tool: str) -> list[str]:
    """Return the lines of a table or a list. Raise if it is missing, or its last line is cut."""
    text = os.fsdecode(View.of_file(path).read()) if os.path.isfile(path) else "\0"
    *lines, rest = text.split("\n")
    if rest:
        raise incomplete(failure, tool)
    return lines
