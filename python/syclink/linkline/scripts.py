"""Reads linker scripts, and amends version scripts."""

import re
from collections.abc import Iterator, Sequence

from syclink import patterns

_WORD = patterns.deferred(r'/\*.*?(?:\*/|\Z)|"([^"]*)"|([()]|(?:(?!/\*)[^\s(),;"])+)', re.DOTALL)
_FILE_LISTS = ("INPUT", "GROUP", "STARTUP", "SEARCH_DIR")
_COMMENT = patterns.deferred(r"/\*.*?(?:\*/|\Z)|#[^\n]*", re.DOTALL)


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


def _nodes(text: str) -> Iterator[tuple[str, int]]:
    """Yield each version node's name, empty if it has none, and the offset of its body."""
    depth, name = 0, ""
    for match in re.finditer(r'"[^"]*"|[{};]|[^\s{};"]+', text):
        if match[0] == "{" and depth == 0:
            yield name, match.end()
        depth += (match[0] == "{") - (match[0] == "}")
        name = "" if match[0] in ("{", "}", ";") else match[0].strip('"')


def version_nodes(version_script: str) -> list[str]:
    """List the names of a version script's nodes. An anonymous node's name is empty."""
    return [name for name, _ in _nodes(_COMMENT.sub(" ", version_script))]


def with_global_symbols(version_script: str, node: str, patterns: Sequence[str]) -> str:
    """Add global patterns to one node of a version script, so that `local:` does not hide them."""
    text = _COMMENT.sub(" ", version_script)
    start = next(offset for name, offset in _nodes(text) if name == node)
    # A node may have only one `global:` label, which must come before `local:`.
    body, labels = re.subn(r"\A\s*global\s*:", "", text[start:])
    label = " global:" if labels or re.match(r"\s*local\s*:", body) else ""
    return f"{text[:start]}{label}{''.join(f' {pattern};' for pattern in patterns)} {body}"
