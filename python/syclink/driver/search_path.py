"""Lists the paths where a driver looks for the programs that it runs.

A cached answer about which program it runs is valid only until one appears earlier in the search.
"""

import os
from collections.abc import Mapping, Sequence

from syclink import process

_answers: dict[tuple[str, ...], list[str]] = {}
"""Memoizes the search path, which a link needs for the linker and often again for the backends."""


def program_prefixes(driver: Sequence[str], environment: Mapping[str, str]) -> list[str]:
    """Return every path prefix that a driver, given with its flags, tries for a program's name."""
    untranslated = {**environment, "LC_ALL": "C"}
    question = (os.path.realpath(process.find_program(driver[0]) or driver[0]), *driver[1:])
    if question not in _answers:
        flags = ("-print-search-dirs", "-dumpmachine")
        started = [process.start([*driver, flag], untranslated) for flag in flags]
        _answers[question] = [wait().output for wait in started]
    listing, machine = _answers[question][0], _answers[question][1].strip()
    own = (line for line in listing.splitlines() if line.startswith("programs: ="))
    entries = [entry for line in own for entry in line.partition("=")[2].split(":")]
    folders = [*entries, *environment.get("COMPILER_PATH", "").split(":")]
    folders = [*filter(None, folders), *os.get_exec_path(environment)]
    prefixes = [os.path.join(folder, start) for folder in folders for start in ("", f"{machine}-")]
    # -B also takes the start of a file's name.
    prefixes += [entry for entry in entries if entry and not os.path.isdir(entry)]
    return list(dict.fromkeys(prefixes))
