"""Selects symbols by name, and lays out lines and tables."""

import glob
import shutil
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase

_CUT = "..."
_FALLBACK_SIZE = (100, 24)
_NARROWEST = 40


def name_filter(patterns: Sequence[str]) -> Callable[[str, str], bool]:
    """Return a predicate for names or symbols that contain a pattern. With none, all match.

    Case does not matter, and only `*` is special, since C++ names are full of brackets.
    """
    globs = ["*".join(map(glob.escape, f"*{p.lower()}*".split("*"))) for p in patterns or [""]]
    return lambda *texts: any(fnmatchcase(text.lower(), each) for each in globs for text in texts)


def line_width() -> int:
    """Return COLUMNS, or else the terminal's width, or else a default for logs."""
    return max(_NARROWEST, shutil.get_terminal_size(_FALLBACK_SIZE).columns)


def path_end(path: str, width: int) -> str:
    """Cut the start off a path that is too long."""
    return path if len(path) <= width else _CUT + path[-max(1, width - len(_CUT)) :]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def aligned(rows: Sequence[Sequence[str]], left: Sequence[int]) -> list[str]:
    """Lay rows out in columns. Those listed in `left` are aligned left, and the others right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.ljust(width) if index in left else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in rows
    ]
