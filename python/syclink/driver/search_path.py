"""Lists the places where a driver looks for the programs that it runs.

An answer about which program it runs holds only until one appears at an earlier place.
"""

from __future__ import annotations

import os

from syclink import process

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence


_answers: dict[tuple[str, ...], list[str]] = {}
"""A link asks its driver this for the linker, and most often the same program for the backends."""


def program_prefixes(driver: Sequence[str], environment: Mapping[str, str]) -> list[str]:
    """Ask a driver, given with its flags, for all that it may put before a program's name."""
    untranslated = {**environment, "LC_ALL": "C"}
    question = (os.path.realpath(process.find_program(driver[0]) or driver[0]), *driver[1:])
    if question not in _answers:
        flags = ("-print-search-dirs", "-dumpmachine")
        started = [process.start([*driver, flag], untranslated) for flag in flags]
        _answers[question] = [wait().output for wait in started]
    listing, machine = _answers[question][0], _answers[question][1].strip()
    own = (line for line in listing.splitlines() if line.startswith("programs: ="))
    places = [place for line in own for place in line.partition("=")[2].split(":")]
    folders = [*places, *environment.get("COMPILER_PATH", "").split(":")]
    folders = [*filter(None, folders), *os.get_exec_path(environment)]
    prefixes = [os.path.join(folder, start) for folder in folders for start in ("", f"{machine}-")]
    # -B also takes the start of a file's name.
    prefixes += [place for place in places if place and not os.path.isdir(place)]
    return list(dict.fromkeys(prefixes))
