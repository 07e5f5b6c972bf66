"""Shortens C++ names for people to read.

A framework wraps the user's lambda or functor in templates of its own, so the part of a kernel's
name that tells it from the others lies deep inside. It is found by comparing: within a name, for
what is not in the wrapper's namespace, and between names, for what they do not share.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from syclink.formats.source_names import demangle

_WIDTH = 120
_CUT = "..."
_DEEPEST = 100  # brackets beyond this are read as text
_CLOSERS = {"<": ">", "(": ")", "{": "}"}
# Every link imports this module and few use it, so the patterns are not compiled here.
_TOKEN = r"operator(?:<=>|<<=?|>>=?|[<>]=?|->\*?|\(\)|,)|\(anonymous namespace\)|->|\w+|."
_NAMESPACES = r"(?<![\w:])(?:(?:\w+|\(anonymous namespace\))::)+(?!\{|$)"
_RESERVED = ("std::", "sycl::")  # the languages' own namespaces
_MOST_DIFFERENCES = 3
_NOT_A_CLASS = (
    r"[-.\d]|_Float|$"
    r"|(?:(?:un)?signed|void|bool|char|short|int|long|half|float|double|true|false)\b"
)


class _Group(NamedTuple):
    """What lies between two brackets: template arguments, parameters or a lambda's name."""

    opener: str
    items: list["_Name"]


_Name = list[str | _Group]


def short_name(symbol: str) -> str:
    """Return a symbol's name as a message shows it."""
    return short_names([symbol])[0]


def short_names(symbols: Iterable[str]) -> list[str]:
    """Return the names of symbols that a message shows together."""
    return shortened(list(map(demangle, symbols)), _WIDTH)


def shortened(names: Sequence[str], width: int) -> list[str]:
    """Fit names into a width. Keep what tells them apart, and drop deeply nested details."""
    if all(len(name) <= width for name in names):
        return list(names)
    parsed = {name: _parse(name) for name in names}
    subjects = dict(zip(parsed, _subjects(list(parsed.values())), strict=True))
    alike: dict[str, list[str]] = {}
    for name in (name for name in parsed if len(name) > width):
        alike.setdefault(_fitted(parsed[name], subjects[name], width), []).append(name)
    texts = {name: text for text, group in alike.items() for name in group}
    for group in (group for group in alike.values() if len(group) > 1):
        rows = [[_label(part) for _, part in _arguments(parsed[name], "<(")] for name in group]
        for name, labels in zip(group, _differences(rows, _MOST_DIFFERENCES), strict=True):
            ending = f" [{cut(', '.join(labels), width // 3)}]" if any(labels) else ""
            texts[name] = _fitted(parsed[name], subjects[name], width - len(ending)) + ending
    return [texts.get(name, name) for name in names]


def _label(name: _Name) -> str:
    """Spell the end of a name, without arguments: a class, a value or a lambda's number."""
    text = _render(name, 0)
    return "".join(re.findall(r"#\d+", text)) if _is_lambda(name) else text.rpartition("::")[2]


def _differences(rows: list[list[str]], most: int) -> list[list[str]]:
    """For each row, list the first items by which it differs from the rows that are still alike."""
    column = next((each for each in zip_longest(*rows, fillvalue="") if len(set(each)) > 1), ())
    found: list[list[str]] = [[] for _ in rows]
    for label in set(column) if most else ():
        places = [place for place, each in enumerate(column) if each == label]
        rest = _differences([rows[place] for place in places], most - 1)
        for place, more in zip(places, rest, strict=True):
            found[place] = [label.removesuffix(f"<{_CUT}>"), *more]
    return found


def _fitted(whole: _Name, subject: _Name, width: int) -> str:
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


def templates_of(names: Sequence[str]) -> list[str]:
    """Return the part of each name that tells it from the others, without template arguments."""
    subjects = zip(names, _subjects(list(map(_parse, names))), strict=True)
    return [_render(subject, 0) if "<" in name else name for name, subject in subjects]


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


def _is_lambda(name: _Name) -> bool:
    return any(isinstance(part, _Group) and part.opener == "{" for part in name)


def _arguments(name: _Name, openers: str = "<", depth: int = 0) -> Iterator[tuple[int, _Name]]:
    """Yield a name, and its template arguments at every depth."""
    yield depth, name
    for group in (part for part in name if isinstance(part, _Group) and part.opener in openers):
        for item in group.items:
            yield from _arguments(item, openers, depth + 1)


def _subjects(names: list[_Name]) -> list[_Name]:
    """Choose as each name's subject the candidate that the fewest other names have."""
    candidates = list(map(_candidates, names))
    counts = Counter(head for name in names for head in {_key(e) for _, e in _arguments(name)})
    return [min(each, key=lambda part: counts[_key(part)]) for each in candidates]


def _key(name: _Name) -> str:
    """Return a template's name, or that of the function which holds a lambda."""
    return _render(name, 0).partition("::{")[0]


def _namespace(name: _Name) -> str:
    first, separator, _ = _head(name).partition("::")
    return first + separator if separator else ""


def _candidates(whole: _Name) -> list[_Name]:
    """List the parts that may be a name's subject, the likeliest first."""
    _, *inner = (
        e for e in _arguments(whole) if not e[0] or not re.match(_NOT_A_CLASS, _head(e[1]))
    )
    wrappers = (_namespace(whole), *_RESERVED)
    lambdas = [part for _, part in sorted(inner, key=lambda e: -e[0]) if _is_lambda(part)]
    if foreign := [part for part in lambdas if _namespace(part) not in wrappers]:
        return foreign[:1]
    classes = [part for _, part in inner if wrappers[0] and _namespace(part) not in wrappers]
    nested: list[_Name] = []  # a wrapper of a wrapper has it as its first argument
    for depth, part in inner:
        if depth != len(nested) + 1 or not wrappers[0] or _namespace(part) != wrappers[0]:
            break
        nested.append(part)
    return [*lambdas, *classes[:1], whole, *(() if lambdas else nested)]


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
