"""Reads static libraries, ordinary and thin."""

from __future__ import annotations

import os

from syclink import limits
from syclink.errors import InputError
from syclink.formats.files import View

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_THIN = b"!<thin>\n"
MAGICS = (b"!<arch>\n", _THIN)
_HEADER_SIZE = 60
_INDEXES = (b"/", b"/SYM64/", b"__.SYMDEF", b"__.SYMDEF SORTED")


def members(archive: View) -> Iterator[tuple[str, View]]:
    """Yield each member's name and bytes, in order. Names may repeat."""
    return ((name, view) for _, name, view in _entries(archive, 0))


def of_one_member(content: bytes) -> bytes:
    """Return an archive without an index, for `--whole-archive`."""
    header = f"{'member.o/':<16}{0:<12}{0:<6}{0:<6}{644:<8}{len(content):<10}`\n"
    return MAGICS[0] + header.encode() + content + b"\n" * (len(content) % 2)


def _entries(archive: View, depth: int) -> Iterator[tuple[int, str, View]]:
    if depth > limits.NESTING:
        raise InputError(archive.label, f"thin archives nest more than {limits.NESTING} deep")
    thin = archive.startswith(_THIN)
    long_names = archive.part(0, 0)
    nested: dict[str, dict[int, tuple[str, View]]] = {}
    offset = len(_THIN)
    while offset < archive.size:
        header = archive.read(offset, _HEADER_SIZE)
        field, size = header[:16].rstrip(), _decimal(archive, header[48:58])
        if header[58:] != b"`\n":
            raise archive.damaged("a member has no header")
        stored = size if not thin or field in (*_INDEXES, b"//") else 0
        body = archive.part(offset + _HEADER_SIZE, stored)
        if field == b"//":
            long_names = body
        elif field not in _INDEXES:
            name, origin, body = _name(field, long_names, body)
            if thin:
                name, body = _outside(archive, name, origin, nested, depth)
            yield offset, name, body.part(0, body.size, f"{archive.label}({name})")
        offset += _HEADER_SIZE + stored + stored % 2


def _name(field: bytes, long_names: View, body: View) -> tuple[str, int | None, View]:
    """Return a member's name, its offset if it is in a nested archive, and its bytes."""
    if field.startswith(b"#1/"):
        length = _decimal(body, field[3:])
        name = os.fsdecode(body.read(0, length).rstrip(b"\0"))
        return name, None, body.part(length, body.size - length)
    if not field.startswith(b"/"):
        return os.fsdecode(field.removesuffix(b"/")), None, body
    position, _, origin = field[1:].rstrip(b" /").partition(b":")
    start = _decimal(body, position)
    name = os.fsdecode(long_names.read(start, long_names.find(b"\n", start) - start))
    return name.removesuffix("/"), _decimal(body, origin) if origin else None, body


def _outside(
    archive: View,
    name: str,
    origin: int | None,
    nested: dict[str, dict[int, tuple[str, View]]],
    depth: int,
) -> tuple[str, View]:
    """Open a thin archive's member, whose path is relative to the archive's folder."""
    path = os.path.join(os.path.dirname(archive.path), name)
    if not archive.path or not os.path.isfile(path):
        raise InputError(archive.label, f"this thin archive's member {name} is missing")
    if origin is None:
        return name, View.of_file(path)
    if path not in nested:
        nested[path] = {at: (n, view) for at, n, view in _entries(View.of_file(path), depth + 1)}
    if origin not in nested[path]:
        raise archive.damaged(f"{name} has changed since it was added")
    return nested[path][origin]


def _decimal(view: View, digits: bytes) -> int:
    if not digits.strip().isdigit():
        raise view.damaged("a member's header is garbled")
    return int(digits)
