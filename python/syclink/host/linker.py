"""Runs the real linker."""

import os
import sys
from collections.abc import Sequence

from syclink import process
from syclink.errors import ReportedError
from syclink.formats.files import read_text, write_text
from syclink.inputs.reading import LinkCommand
from syclink.linkline import depfile, ld, response
from syclink.scratch import is_scratch


def run_linker(
    command: LinkCommand, line: ld.LdLine, written: str, also_read: Sequence[str]
) -> None:
    """Link with the completed `line`, writing to `written` instead of the command's output.

    `also_read` lists files that only Syclink read. They are added to the linker's dependency file.
    """
    sys.stderr.flush()
    words = [*line.words(without=("output",)), "-o", written]
    if process.call(response.fit([command.linker], words)):
        raise ReportedError
    copied = set(command.line.values("version-script")) - set(line.values("version-script"))
    for path in filter(os.path.isfile, line.values("dependency-file")):
        _rewrite_dependency_file(path, line.output, [*sorted(copied), *also_read])


def _rewrite_dependency_file(path: str, output: str, added: list[str]) -> None:
    """Add files to a depfile, and drop our temporary ones, which would make every build relink."""
    listed = depfile.linker_prerequisites(read_text(path))
    write_text(path, depfile.rules(output, [f for f in listed if not is_scratch(f)] + added))
