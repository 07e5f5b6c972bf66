"""Reads attribute groups, and the lists that attach them to functions, calls and variables."""

import os
from typing import NamedTuple

from syclink import patterns
from syclink.formats.llvm.module import ATTRIBUTE_GROUPS, ATTRIBUTE_LISTS, Module

WHOLE_FUNCTION = 0xFFFFFFFF
"""The `subject` of attributes that apply to a whole function or variable."""

_FLAG, _NUMBER, _KEY, _KEY_AND_VALUE, _NO_TYPE, _TYPE, _RANGE, _RANGES = 0, 1, 3, 4, 5, 6, 7, 8
_TRAILING_STRINGS = patterns.deferred(rb"(?:\x03[!-~]++\x00|\x04[!-~]++\x00[^\x00]*+\x00)*+\Z")


class Group(NamedTuple):
    number: int
    subject: int
    """0 for the result, a parameter's position counted from 1, or WHOLE_FUNCTION."""
    strings: dict[str, str]
    types: list[int]
    numbers: list[int]
    """The other attributes as they are encoded, less the type IDs."""
    kinds: list[int]
    """LLVM's numbers for those attributes."""
    understood: bool
    """False if it has an unknown encoding, in which case `types` and `numbers` are incomplete."""


def read_lists(module: Module) -> list[list[Group]]:
    """Read the attribute lists, indexed as records refer to them. List 0 is empty."""
    groups = {operands[0]: _group(operands) for _, operands in module.contents(ATTRIBUTE_GROUPS)}
    lists = module.contents(ATTRIBUTE_LISTS)
    return [[], *([groups[number] for number in operands] for _, operands in lists)]


def _group(operands: list[int]) -> Group:
    group = Group(operands[0], operands[1], {}, [], [], [], understood=True)
    at = 2
    while at < len(operands):
        start, encoding = at, operands[at]
        if encoding in (_KEY, _KEY_AND_VALUE):
            key, at = _string(operands, at + 1)
            group.strings[key], at = ("", at) if encoding == _KEY else _string(operands, at)
            continue
        group.kinds.extend(operands[at + 1 : at + 2])
        if encoding == _TYPE:
            group.numbers.extend(operands[at : at + 2])
            group.types.append(operands[at + 2])
            at += 3
            continue
        if encoding in (_FLAG, _NO_TYPE):
            at += 2
        elif encoding == _NUMBER:
            at += 3
        elif encoding == _RANGE:
            at = _after_range(operands, at + 3, operands[at + 2])
        elif encoding == _RANGES:
            at += 4
            for _ in range(min(operands[start + 2], len(operands))):
                at = _after_range(operands, at, operands[start + 3])
        else:
            # Its length is unknown, but LLVM writes string attributes last, so they can be found.
            rest = bytes([min(operand, 255) for operand in operands[at + 1 :]])
            at += 1 + next(_TRAILING_STRINGS.finditer(rest)).start()
            group = group._replace(understood=False)
        group.numbers.extend(operands[start:at])
    return group


def _string(operands: list[int], at: int) -> tuple[str, int]:
    end = operands.index(0, at)
    # LLVM sign-extends characters above 127.
    return os.fsdecode(bytes([byte & 255 for byte in operands[at:end]])), end + 1


def _after_range(operands: list[int], at: int, bits: int) -> int:
    if bits <= 64:
        return at + 2
    return at + 1 + (operands[at] & 0xFFFFFFFF) + (operands[at] >> 32)
