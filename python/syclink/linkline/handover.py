"""Passes Syclink's options through a compiler driver to the link hook, which replaces `ld`.

Each option becomes a linker flag that no real linker knows, so a link that bypasses the hook fails.
"""

import os
import sys

MARK = "--syclink-"

HOOKS = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "hooks")
LINK_HOOK_FLAG = f"-B{HOOKS}/link/"
COMPILE_HOOK_FLAG = f"-B{HOOKS}/compile/"
MACRO = "-DSYCLINK_FLAGS_"
"""Starts a flag that carries options to a compile. See frontend/source_options.py."""

# Other bytes are escaped, so that no shell, build file or comma-splitting driver interprets them.
_PLAIN = frozenset(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_=./+")


def encode(option: str) -> str:
    """Turn an option into a flag for the driver: `--jobs=2` into `-Wl,--syclink-jobs=2`."""
    return f"-Wl,{MARK}" + escape(option.removeprefix("--"))


def decode(word: str) -> str:
    """Turn one of our flags, as the driver or the linker gets it, back into an option."""
    return "--" + unescape(word.removeprefix("-Wl,").removeprefix(MARK))


def escape(text: str) -> str:
    return "".join(chr(c) if c in _PLAIN else f"%{c:02X}" for c in os.fsencode(text))


def unescape(text: str) -> str:
    first, *rest = os.fsencode(text).split(b"%")
    return os.fsdecode(first + b"".join(map(_unescape, rest)))


def _unescape(part: bytes) -> bytes:
    try:
        return bytes([int(part[:2], 16)]) + part[2:]
    except ValueError:
        return b"%" + part


def split(words: list[str]) -> tuple[list[str], list[str]]:
    """Split a linker's arguments into our options and the other words."""
    ours = [decode(word) for word in words if word.startswith(MARK)]
    return ours, [word for word in words if not word.startswith(MARK)]


def options_among(flags: list[str]) -> list[str]:
    """Return the options that a build file has put among a driver's flags."""
    return [decode(flag) for flag in flags if _carries_option(flag)]


def _carries_option(flag: str) -> bool:
    """Say whether a flag holds one of our options and nothing else. `encode` escapes commas."""
    return flag.startswith(f"-Wl,{MARK}") and flag.count(",") == 1


def is_hook_flag(flag: str) -> bool:
    """Say whether a driver's flag names a folder of hooks, of this installation or another."""
    return flag.startswith("-B") and flag.endswith(("/hooks/link/", "/hooks/compile/"))


def is_ours(flag: str) -> bool:
    """Say whether a driver's flag is Syclink's: it names the hooks, or carries an option."""
    return is_hook_flag(flag) or _carries_option(flag) or flag.startswith(MACRO)


def python_variables() -> dict[str, str]:
    """Return the variables with which a hook starts Python without searching for packages."""
    return {"_SYCLINK_PYTHON": sys.executable, "_SYCLINK_SYS_PATH": ":".join(sys.path)}
