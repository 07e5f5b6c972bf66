"""Gives a kernel the same arguments on several NVIDIA architectures.

The compiler drops a kernel's unused arguments separately for each architecture, and records them in
the image's properties for the runtime. A merged image has only one set of properties. So an
argument that any architecture uses is declared again in the PTX of the others, which ignore it.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from syclink import patterns

_DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_BYTE_ARRAY = "2|"
_COUNT_BITS = 64
_ENTRY = patterns.deferred(r"^((?:\.\w+[ \t]+)*\.entry\s+([\w$]+)\s*)\(([^)]*)\)", re.MULTILINE)
_PARAMETER = patterns.deferred(r"(\.param\s[^,]*\s)[\w$]+(\[\d+\])?")
_OFFSET_SUFFIX = "_with_offset"
"""The name suffix of a kernel's variant that takes the global offset as an extra argument."""


class Dropped(NamedTuple):
    """Which of a kernel's arguments the runtime must leave out."""

    arguments: int
    mask: int

    @property
    def kept(self) -> list[int]:
        return [index for index in range(self.arguments) if not self.mask >> index & 1]


def kernels_in(ptx: str) -> frozenset[str]:
    """Return the names of the kernels that PTX defines."""
    return frozenset(entry[2].removesuffix(_OFFSET_SUFFIX) for entry in _ENTRY.finditer(ptx))


def harmonise(
    masks: Sequence[Mapping[str, str]], codes: Sequence[str]
) -> tuple[dict[str, str], list[str]] | None:
    """Take each architecture's dropped-argument properties and PTX, and make them agree.

    Return the common properties and each architecture's new PTX, or None if the input is
    unexpected.
    """
    if any(each.keys() != masks[0].keys() for each in masks):
        return None
    common, codes = dict(masks[0]), list(codes)
    differing = {name for name in common if len({each[name] for each in masks}) > 1}
    headers = [{entry[2]: entry[3] for entry in _ENTRY.finditer(code)} for code in codes]
    edits: list[dict[str, str]] = [{} for _ in codes]
    try:
        for name in sorted({name.removesuffix(_OFFSET_SUFFIX) for name in differing}):
            dropped = [_decode(each[name]) for each in masks]
            declarations = _declarations(name, dropped, headers)
            for own, header, edit in zip(dropped, headers, edits, strict=True):
                for entry in header.keys() & {name, name + _OFFSET_SUFFIX}:
                    edit[entry] = _padded(entry, header[entry], own, declarations)
            unused = set(range(dropped[0].arguments)) - declarations.keys()
            value = _encode(Dropped(dropped[0].arguments, sum(1 << index for index in unused)))
            common |= dict.fromkeys(common.keys() & {name, name + _OFFSET_SUFFIX}, value)
    except (ValueError, KeyError):
        return None
    return common, list(map(_with_parameters, codes, edits))


def _decode(value: str) -> Dropped:
    """Parse a property: a count of bits and then the bits, in base 64 with the lowest first."""
    digits = value.removeprefix(_BYTE_ARRAY)
    number = sum(_DIGITS.index(digit) << 6 * position for position, digit in enumerate(digits))
    dropped = Dropped(number % (1 << _COUNT_BITS), number >> _COUNT_BITS)
    if dropped.arguments > 6 * len(digits) or _encode(dropped) != value:
        raise ValueError(value)
    return dropped


def _encode(dropped: Dropped) -> str:
    number = dropped.arguments | dropped.mask << _COUNT_BITS
    bits = _COUNT_BITS + (dropped.arguments + 7) // 8 * 8
    return _BYTE_ARRAY + "".join(_DIGITS[number >> at & 63] for at in range(0, bits, 6))


def _split(header: str) -> list[str]:
    return [part.strip() for part in header.split(",") if part.strip()]


def _declarations(
    name: str, dropped: Sequence[Dropped], headers: Sequence[Mapping[str, str]]
) -> dict[int, tuple[str, str]]:
    """Map each argument that any architecture keeps to the text before and after its name."""
    found = {}
    for own, header in zip(dropped, headers, strict=True):
        for index, text in zip(own.kept, _split(header[name]), strict=True):
            parts = _PARAMETER.fullmatch(text)
            if parts is None or own.arguments != dropped[0].arguments:
                raise ValueError(text)
            found[index] = parts[1], parts[2] or ""
    return found


def _padded(
    entry: str, header: str, own: Dropped, declarations: Mapping[int, tuple[str, str]]
) -> str:
    """Return an entry's parameter list with the missing ones added. PTX refers to them by name."""
    parameters = _split(header)
    offset = [parameters.pop()] if entry.endswith(_OFFSET_SUFFIX) and parameters else []
    present = dict(zip(own.kept, parameters, strict=True))
    padded = [
        present.get(index, f"{start}{entry}_unused_{index}{end}")
        for index, (start, end) in sorted(declarations.items())
    ]
    return ",".join(f"\n\t{parameter}" for parameter in (*padded, *offset)) + "\n"


def _with_parameters(code: str, edits: Mapping[str, str]) -> str:
    return _ENTRY.sub(lambda entry: f"{entry[1]}({edits.get(entry[2], entry[3])})", code)
