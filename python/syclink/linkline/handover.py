"""How options travel through a compiler driver to the hook that stands in for `ld`.

Each is one linker flag that no real linker knows, so a link that bypasses the hook fails.
"""

from __future__ import annotations

import os

MARK = "--syclink-"
REQUIRED = "--required"
"""Does nothing. On its own it marks a link that must not run without us."""

HOOKS = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "hooks")
LINK_HOOK_FLAG = f"-B{HOOKS}/link/"
COMPILE_HOOK_FLAG = f"-B{HOOKS}/compile/"
PYTHON_VARIABLE = "_SYCLINK_PYTHON"

# All else is escaped, so that no shell, build file or comma-splitting driver finds a meaning in it.
_PLAIN = frozenset(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_=./+")


def encode(option: str) -> str:
    """`--jobs=2` to `-Wl,--syclink-jobs=2`."""
    raw = os.fsencode(option.removeprefix("--"))
    return f"-Wl,{MARK}" + "".join(chr(c) if c in _PLAIN else f"%{c:02X}" for c in raw)


def decode(word: str) -> str:
    first, *rest = os.fsencode(word.removeprefix("-Wl,").removeprefix(MARK)).split(b"%")
    return "--" + os.fsdecode(first + b"".join(map(_unescape, rest)))


def _unescape(part: bytes) -> bytes:
    try:
        return bytes([int(part[:2], 16)]) + part[2:]
    except ValueError:
        return b"%" + part


def split(words: list[str]) -> tuple[list[str], list[str]]:
    """Our options, and the other words of a linker's command line."""
    ours = [decode(word) for word in words if word.startswith(MARK)]
    return ours, [word for word in words if not word.startswith(MARK)]


def driver_flag(argument: tuple[str, ...]) -> str:
    """The option that carries one of the driver's flags, with its value."""
    return "--driver-flag=" + "\n".join(argument)


def is_hook_flag(word: str) -> bool:
    return word.startswith("-B") and word.endswith(("/hooks/link/", "/hooks/compile/"))
