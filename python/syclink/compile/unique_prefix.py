"""Chooses the prefix that makes a source's private device names unique in a program.

The runtime identifies a `static` device global, or a specialization constant with internal linkage,
by its name and this prefix. The driver picks one at random, so its objects are not reproducible.
"""

import os
import re

from syclink.cache.keys import key_of
from syclink.driver.line import Argument, DriverLine, flatten

OPTION = "-fsycl-unique-prefix="
_USUAL_FORM = re.compile("uid[0-9a-f]{16}")


def derive(source: str, output: str) -> str:
    """Return the prefix for a compile, from names that are the same in every checkout."""
    source, output = os.path.relpath(source), os.path.relpath(output)
    # From a build tree outside the checkout, the source's path varies. Rely on the object's path.
    if source.startswith("../") and "/" in output and not output.startswith("../"):
        source = os.path.basename(source)
    return in_usual_form(f"{source}\0{output}")


def in_usual_form(text: str) -> str:
    """Return a prefix like the driver's: the text itself if it is one, or else a hash of it."""
    return text if _USUAL_FORM.fullmatch(text) else f"uid{key_of(text)[:16]}"


def flag(prefix: str) -> Argument:
    return "-Xclang", OPTION + prefix


def take_from(line: DriverLine) -> tuple[str, DriverLine]:
    """Return the prefix that a command sets, or "", and the command without it."""
    given = [a for a in line.arguments if a[0] == "-Xclang" and a[-1].startswith(OPTION)]
    rest = DriverLine(line.program, flatten(a for a in line.arguments if a not in given))
    return (given[-1][-1].removeprefix(OPTION) if given else ""), rest
