"""Response files, as GCC, clang and the linkers read them."""

from __future__ import annotations

import os

from syclink import limits
from syclink.errors import InputError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_LONGEST_DIRECT_LINE = 100_000
_SPECIAL = " \t\r\n\f\v'\"\\"


class TextBudget:
    """Reads text files within limits on depth, count and size, so that include cycles end."""

    def __init__(self, what: str) -> None:
        self._what = what
        self._files = self._bytes = 0

    def read(self, path: str, depth: int) -> str:
        if depth >= limits.NESTING:
            raise InputError(path, f"{self._what} nest more than {limits.NESTING} deep")
        with open(path, "rb") as file:
            content = file.read(limits.TEXT_BYTES - self._bytes + 1)
        self._files += 1
        self._bytes += len(content)
        if self._files > limits.TEXT_FILES or self._bytes > limits.TEXT_BYTES:
            most = f"{limits.TEXT_FILES} files or {limits.TEXT_BYTES >> 20} MiB"
            raise InputError(path, f"one command's {self._what} exceed {most}")
        if b"\0" in content:
            raise InputError(path, f"{self._what} must be UTF-8 text, and this holds NUL bytes")
        return content.decode("utf-8-sig", "surrogateescape")


def expand(arguments: Iterable[str], budget: TextBudget | None = None, depth: int = 0) -> list[str]:
    """Replace each `@file` by its words. As in the compilers, a missing file's word is kept."""
    budget = budget or TextBudget("response files")
    words = []
    for argument in arguments:
        if argument.startswith("@") and os.path.isfile(argument[1:]):
            words += expand(split(budget.read(argument[1:], depth)), budget, depth + 1)
        else:
            words.append(argument)
    return words


def split(text: str) -> list[str]:
    """Split a response file's text into words, honouring quotes and backslashes."""
    import re

    quoted = r""""((?:[^"\\]|\\.)*+)"?|'((?:[^'\\]|\\.)*+)'?"""
    words = re.findall(rf"""((?:[^\s'"\\]++|\\.?|{quoted})++)""", text, re.DOTALL | re.ASCII)

    def unquote(match: re.Match[str]) -> str:
        inside = match[1] if match[1] is not None else match[2]
        return re.sub(r"(?s)\\(.)", r"\1", match[0] if inside is None else inside)

    return [re.sub(rf"(?s){quoted}|\\.", unquote, word) for word, _, _ in words]


def join(words: Iterable[str]) -> bytes:
    """Return the content of a response file that holds these words."""
    escapes = {ord(character): f"\\{character}" for character in _SPECIAL}
    return os.fsencode("".join((word.translate(escapes) or '""') + "\n" for word in words))


def fit(program: list[str], arguments: list[str]) -> list[str]:
    """Join a program and its arguments, through a response file if they are too long."""
    if sum(map(len, arguments)) + len(arguments) * 9 <= _LONGEST_DIRECT_LINE:
        return program + arguments
    # The response file exists only in this process's memory, so there is nothing to clean up.
    descriptor = os.memfd_create("arguments")
    with open(descriptor, "wb", closefd=False) as file:
        file.write(join(arguments))
    return [*program, f"@/proc/{os.getpid()}/fd/{descriptor}"]
