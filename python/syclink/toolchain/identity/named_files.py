"""Finds the files that a link's options name, whose content belongs in a unit's cache key.

Backends' options are not parsed: any part of an option that is the path of a file counts. Counting
a file that no tool reads costs at most a cache miss.
"""

import glob
import os
import re
from collections.abc import Iterable

from syclink.linkline import response


def files_named_by(options: Iterable[str]) -> list[str]:
    """List the files that these options name, directly or through response files."""
    budget = response.TextBudget("response files")
    found: dict[str, None] = {}
    pending = [(option, 0) for option in options]
    for text, depth in pending:
        for word in dict.fromkeys((text, *response.split(text))):
            tails = [word[match.end() :] for match in re.finditer(r"^-\w|[=,@]", word)]
            for path in dict.fromkeys((word, *tails, *re.split("[=,@]", word))):
                if os.path.isfile(path) and path not in found:
                    found[path] = None
                    if f"@{path}" in word:
                        pending.append((budget.read(path, depth), depth + 1))
            if word.startswith("-L"):  # AMD's backend is a linker
                libraries = sorted(glob.glob(f"{glob.escape(word[2:])}/lib*"))
                found.update(dict.fromkeys(filter(os.path.isfile, libraries)))
    return list(found)
