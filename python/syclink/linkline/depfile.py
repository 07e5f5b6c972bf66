"""Reads and writes dependency files, in make's syntax."""

import os
import re
from collections.abc import Callable, Iterable

from syclink import patterns
from syclink.formats.files import read_text, write_text

_WORD = patterns.deferred(r"(?:[^\s\\]++|\\[^\n])++")


def escape(path: str) -> str:
    return re.sub(r"([ #])", r"\\\1", path).replace("$", "$$")


def _unescape(word: str) -> str:
    return word.replace("\\ ", " ").replace("\\#", "#").replace("$$", "$")


def prerequisites(text: str) -> list[str]:
    """List the prerequisites of every rule in a compiler's dependency file."""
    lines = text.replace("\\\n", " ").splitlines()
    words = (_WORD.findall(re.split(r":(?:\s|$)", line, maxsplit=1)[-1]) for line in lines)
    return list(dict.fromkeys(_unescape(word) for rule in words for word in rule))


def with_prerequisites(text: str, paths: Iterable[str], phony: bool) -> str:
    """Add to the first rule the paths that it lacks and, if `phony`, an empty rule for each."""
    known = set(prerequisites(text))
    added = [escape(path) for path in dict.fromkeys(paths) if path not in known]
    found = re.search(r"\n(?<!\\\n)", text)
    end = found.start() if found else len(text)
    extra = "".join(f" \\\n  {path}" for path in added)
    phonies = "".join(f"{path}:\n" for path in added if phony)
    return f"{text[:end]}{extra}{text[end:] or os.linesep}{phonies}"


def filtered(text: str, is_wanted: Callable[[str], bool]) -> str:
    """Remove the unwanted files from a compiler's dependency file, and their empty rules."""
    for word in (escape(path) for path in prerequisites(text) if not is_wanted(path)):
        text = text.replace(f"\n{word}:\n", "\n").replace(f" {word}", "")
    return text


def linker_prerequisites(text: str) -> list[str]:
    """List the files in a linker's dependency file.

    They are read from the empty rules, because only there are spaces in names unambiguous.
    """
    targets = (line[:-1] for line in text.splitlines()[1:] if line.endswith(":"))
    paths = (path if os.path.exists(path) else _unescape(path) for path in targets)
    return list(dict.fromkeys(paths))


def rules(target: str, paths: list[str]) -> str:
    """Return a dependency file for one target."""
    return with_prerequisites(f"{escape(target)}:\n", paths, phony=True)


def add(file: str, paths: Iterable[str], phony: bool = False) -> None:
    """Add prerequisites to a compiler's dependency file."""
    write_text(file, with_prerequisites(read_text(file), paths, phony))
