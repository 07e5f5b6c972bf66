"""Runs a link command with its device link planned.

Any other command runs unchanged, so this also serves as CMAKE_CXX_LINKER_LAUNCHER.
"""

from __future__ import annotations

import sys

from syclink import process
from syclink.driver.discovery import with_real_compiler
from syclink.driver.line import DriverLine
from syclink.errors import UsageError
from syclink.frontend.run_driver import run_link
from syclink.linkline import handover, options

TYPE_CHECKING = False
if TYPE_CHECKING:
    from syclink.cache.store import OpenCache

USAGE = "link [options] -- DRIVER ARGS..."
_OPTIONS = (*options.LINK_OPTIONS, options.ONLY_UNIT)


def run(words: list[str], open_cache: OpenCache) -> int:
    given, command = options.parse(words, _OPTIONS)
    if not command:
        raise UsageError(f"no link command; usage: syclink {USAGE}")
    command = with_real_compiler(command, given.compiler)
    line = DriverLine.of_command(command)
    is_other_tool = line.is_other_tool or command[1:3] == ["-E", "rm"]  # as CMake's rules have
    if is_other_tool or ("link" in command and _runs_syclink_link(command)):
        return process.replace_with(command)
    chosen = options.merge(handover.options_among(line.flags), given.words)
    if chosen.strict and (not line.links or options.is_disabled()):
        why = "SYCLINK_DISABLE is set" if line.links else "it is not a link by a compiler driver"
        note = f"syclink: note: {line.program[-1]} runs unchecked despite --strict, because {why}"
        print(note, file=sys.stderr, flush=True)
    if not line.links:
        return process.replace_with(command)
    if options.is_disabled():
        from syclink.frontend.compiler_commands import own_link

        return process.call(own_link(line, chosen, open_cache()))
    if chosen.only_units:
        from syclink.frontend.plan_query import ask_for_plan

        ask_for_plan(line, chosen, open_cache)  # the real link reports the findings
        return 0
    return run_link(command, line, chosen, open_cache)


def _runs_syclink_link(command: list[str]) -> bool:
    """Say whether a command runs `syclink link` itself, as it may after a linker launcher."""
    from syclink.frontend.link_rules import split_syclink_link

    return split_syclink_link(command) is not None
