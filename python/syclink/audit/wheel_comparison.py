"""Compares the shared libraries of two wheels, for `syclink diff`."""

import re
from typing import Any

from syclink.audit.comparison import Build, compare, read_build
from syclink.audit.gather import binaries
from syclink.formats import elf
from syclink.formats.files import View


def compare_wheels(old: str, new: str, scratch: str) -> dict[str, Any]:
    """Describe the differences, as `syclink diff --json` prints them."""
    before, after = _libraries(old, scratch), _libraries(new, scratch)
    pairs = [compare(before[name], after[name]) for name in before if name in after]
    # A library that exports no device code may be private to the wheel, so it may be removed.
    gone = [each for name, each in before.items() if name not in after]
    removed = [each.path for each in gone if each.guards or each.at_run_time]
    return {
        "old": {"file": old},
        "new": {"file": new},
        "compatible": not removed and all(each["compatible"] for each in pairs),
        "libraries": pairs,
        "removed_libraries": removed,
    }


def _libraries(wheel: str, scratch: str) -> dict[str, Build]:
    """Read a wheel's libraries, keyed by their paths in it, with the wheel's version removed."""
    found = {}
    for each in binaries(wheel, scratch):
        view = View.of_file(each.path, each.label)
        if (
            elf.is_native(view)
            and (file := elf.Elf(view)).type == elf.SHARED
            and not file.named(".interp")
        ):
            name = re.sub(r"^[^/]*\.data/", ".data/", each.label.removeprefix(f"{wheel}!"))
            found[name] = read_build(each.path, each.label)
    return found
