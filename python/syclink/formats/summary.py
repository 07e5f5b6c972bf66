"""What the planner knows of a device module."""

import json
import sys
from typing import Any, NamedTuple

DIGEST_SCHEME = "1"
"""Raise it when the same bitcode would get other digests: libraries store their kernels'."""

KERNEL, FUNCTION, VARIABLE = "kernel", "function", "variable"
STRONG, WEAK, ODR = "strong", "weak", "odr"
VIRTUAL_FUNCTIONS, SANITIZER = "virtual functions or function pointers", "a device sanitizer"

Chain = tuple[str, ...]
"""The symbols on the way from an entry to the last one named."""


class State(NamedTuple):
    """A variable that outlives a kernel, such as a device_global."""

    chain: Chain
    local: bool
    image_scope: bool


class Entry(NamedTuple):
    """A symbol that a link may start from, folded with all that it reaches in its own module."""

    name: str
    kind: str
    linkage: str
    exported: bool
    indirect: bool
    """Called through a pointer, so no reference shows who needs it."""
    digest: str
    """Of the code reached, without debug information, file names or private names."""
    weight: int
    """Instructions reached."""
    references: tuple[Chain, ...]
    """What the module leaves to the link: declarations, and weak definitions."""
    state: tuple[State, ...]
    aspects: tuple[str, ...]


class Summary(NamedTuple):
    """One module's entries, and what holds for all of them."""

    entries: dict[str, Entry]
    always_needed: tuple[Chain, ...]
    """References from what LLVM puts in every slice of the module."""
    optional: tuple[str, ...]
    """Weak references."""
    context: str
    """A digest of all else that can change compiled code, debug information included."""
    options: str
    """A digest of how the code was compiled. Bodies compare only where this is equal."""
    producer: str
    unsplittable: str
    """Why a program with this module cannot be split into units, if so."""

    @property
    def kernels(self) -> list[Entry]:
        return [entry for entry in self.entries.values() if entry.kind == KERNEL]


def encode(summary: Summary) -> bytes:
    return json.dumps([list(summary.entries.values()), *summary[1:]]).encode()


def decode(data: bytes) -> Summary:
    entries, always_needed, optional, *rest = json.loads(data)
    by_name = {entry.name: entry for entry in map(_entry, entries)}
    return Summary(by_name, tuple(map(_chain, always_needed)), tuple(optional), *rest)


def _chain(names: list[str]) -> Chain:
    return tuple(map(sys.intern, names))  # thousands of modules repeat the same few names


def _entry(row: list[Any]) -> Entry:
    name, kind, linkage = _chain(row[:3])
    exported, indirect, digest, weight, references, state, aspects = row[3:]
    return Entry(
        name,
        kind,
        linkage,
        exported,
        indirect,
        digest,
        weight,
        tuple(map(_chain, references)),
        tuple(State(_chain(chain), local, scope) for chain, local, scope in state),
        _chain(aspects),
    )
