"""Reads linker scripts, and amends version scripts."""

import re
from collections.abc import Iterator, Sequence

_WORD = re.compile(r'/\*.*?(?:\*/|\Z)|"([^"]*)"|([()]|(?:(?!/\*)[^\s(),;"])+)', re.DOTALL)
_FILE_LISTS = ("INPUT", "GROUP", "STARTUP", "SEARCH_DIR")
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|#[^\n]*", re.DOTALL)


def file_commands(text: str) -> Iterator[tuple[str, str]]:
    """Yield each file or folder that a linker script names, with the command that names it."""
    command, previous, depth = "", "", 0
    for match in _WORD.finditer(text):
        word = match[1] or match[2]
        if not word:
            continue
        if match[2] == "(":
            command = previous if depth == 0 else command
            depth += 1
        elif match[2] == ")":
            depth = max(0, depth - 1)
        elif previous == "INCLUDE":
            yield previous, word
        elif depth and command in _FILE_LISTS and word != "AS_NEEDED":
            yield command, word
        previous = word


def with_global_symbols(version_script: str, symbols: Sequence[str]) -> str:
    """Amend a version script to export these symbols too, whatever it makes local."""
    text = _COMMENT.sub(" ", version_script)
    node = re.search(r"\{\s*(global\s*:)?", text)
    if node is None:
        return version_script
    # A node has `global:` once at most, and needs it before `local:`.
    needs_label = not node[1] and re.match(r"local\s*:", text[node.end() :])
    added = "".join(f' "{symbol}";' for symbol in symbols)
    return f"{text[: node.end()]}{' global:' if needs_label else ''}{added} {text[node.end() :]}"
