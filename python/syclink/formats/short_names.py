"""Shortens C++ names for people to read.

A framework wraps the user's lambda or functor in templates of its own, so the part of a kernel's
name that tells it from the others lies deep inside.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from syclink.formats.source_names import demangle

_WIDTH = 120
_CUT = "..."
_DEEPEST = 100  # brackets beyond this are read as text
_CLOSERS = {"<": ">", "(": ")", "{": "}"}
# Every link imports this module and few use it, so the patterns are not compiled here.
_TOKEN = r"operator(?:<=>|<<=?|>>=?|[<>]=?|->\*?|\(\)|,)|\(anonymous namespace\)|->|\w+|."
_NAMESPACES = r"(?<![\w:])(?:(?:\w+|\(anonymous namespace\))::)+(?!\{|$)"
_FRAMEWORKS = (
    r"(?:std|sycl|oneapi|dpct|syclcompat|Kokkos|desul|RAJA|camp|alpaka|amrex|at|c10|Eigen)::"
)
_NOT_A_CLASS = (
    r"[-\d]|(?:(?:un)?signed|void|bool|char|short|int|long|half|float|double|true|false)\b|_Float|$"
)


class _Group(NamedTuple):
    """What lies between two brackets: template arguments, parameters or a lambda's name."""

    opener: str
    items: list["_Name"]


_Name = list[str | _Group]


def short_name(symbol: str) -> str:
    """Return a symbol's name as a message shows it."""
    return shortened(demangle(symbol), _WIDTH)


def shortened(name: str, width: int) -> str:
    """Fit a name into a width. Keep the user's part, and drop the most deeply nested details."""
    if len(name) <= width:
        return name
    whole = _parse(name)
    subject = _users_part(whole)
    wrapper = "" if subject is whole else f" in {re.sub(_NAMESPACES, '', _head(whole))}"
    for depth in (_DEEPEST, 3, 2, 1):
        if len(text := _render(subject, depth) + wrapper) <= width:
            return text
    # Template arguments tell more kernels apart than the wrapper's name or namespaces do.
    for depth in (_DEEPEST, 2, 1, 0):
        for text in (full := _render(subject, depth), re.sub(_NAMESPACES, "", full)):
            if len(text) <= width:
                return text
    return cut(text, width)


def cut(text: str, width: int) -> str:
    """Cut the middle out of a text that is too long."""
    if len(text) <= width:
        return text
    kept = max(2, width - len(_CUT))
    head = kept * 2 // 3
    return f"{text[:head]}{_CUT}{text[head - kept :]}"


def template_of(name: str) -> str:
    """Return the user's part of a name, without any template arguments."""
    return _render(_users_part(_parse(name)), 0) if "<" in name else name


def _parse(name: str) -> _Name:
    opened = [_Group("", [[]])]
    for token in re.findall(_TOKEN, name):
        group = opened[-1]
        parts = group.items[-1]
        if token in _CLOSERS and len(opened) < _DEEPEST:
            opened.append(_Group(token, [[]]))
            parts.append(opened[-1])
        elif token == _CLOSERS.get(group.opener):
            opened.pop()
        elif token == "," and group.opener:
            group.items.append([])
        elif parts and isinstance(parts[-1], str):
            parts[-1] += token
        elif parts or token != " ":
            parts.append(token)
    return opened[0].items[0]


def _head(name: _Name) -> str:
    """Return a name's text up to its first bracket."""
    return name[0] if name and isinstance(name[0], str) else ""


def _arguments(name: _Name, depth: int = 0) -> Iterator[tuple[int, _Name]]:
    """Yield a name, and its template arguments at every depth."""
    yield depth, name
    for group in (part for part in name if isinstance(part, _Group) and part.opener == "<"):
        for item in group.items:
            yield from _arguments(item, depth + 1)


def _users_part(whole: _Name) -> _Name:
    """Find the innermost lambda outside the frameworks, or else the first class outside them."""
    own = [pair for pair in _arguments(whole) if not re.match(_FRAMEWORKS, _head(pair[1]))]
    lambdas = [e for e in own if any(isinstance(p, _Group) and p.opener == "{" for p in e[1])]
    if lambdas:
        return max(lambdas, key=lambda pair: pair[0])[1]
    return next((each for _, each in own if not re.match(_NOT_A_CLASS, _head(each))), whole)


def _render(name: _Name, depth: int, is_nested: bool = False) -> str:
    """Spell a name without parameters, and with template arguments down to a depth."""
    text = ""
    for part in name:
        if isinstance(part, str):
            text += re.sub(_NAMESPACES, "", part) if is_nested else part
        elif part.opener == "{":
            words = (word for each in part.items for word in each if isinstance(word, str))
            text += "{" + "".join(words) + "}"
        elif part.opener == "<" and depth:
            text += f"<{', '.join(_render(each, depth - 1, True) for each in part.items)}>"
        elif text or part.opener == "<":  # otherwise it is a cast, as in `(Mode)1`
            text += part.opener + _CUT * any(part.items) + _CLOSERS[part.opener]
    return text.strip()
