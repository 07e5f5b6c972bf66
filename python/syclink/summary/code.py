"""Defines what is read from a module's code, and how it is hashed."""

import hashlib
import sys
from collections.abc import Mapping
from typing import NamedTuple

from syclink.formats.stored.function_objects import FunctionObject
from syclink.formats.stored.kernel_print import Results

_ENCODING = sys.getfilesystemencoding()
"""The encoding that names were decoded with, so that hashing sees the bitcode's own bytes."""


class Body(NamedTuple):
    digest: str
    """A digest of a symbol's code or initializer, type, attributes and metadata. Each symbol that
    it refers to counts only as an index into `mentions`.

    It leaves out the symbol's name, linkage, visibility, dso_local, unnamed_addr and comdat, debug
    information, source locations, "sycl-module-id", all IDs, and the `.N` that ends a type's name.
    """
    spelling: str
    """A digest of what `digest` omits but can still change an image, such as value names."""
    mentions: tuple[str, ...]
    """The symbols that it refers to, in order of first use."""
    instructions: int
    aspects: tuple[str, ...]
    annotated_kernel: bool
    """Whether nvvm.annotations, and not its calling convention, makes it a kernel."""
    calls_pointer: bool
    """Whether it calls through a pointer, so that its mentions may not show the callee."""
    exact: bool
    """False if it uses something unknown to us, so that `digest` has to cover the whole module."""
    opaque: bool
    """Whether its mentions could not be read."""
    nameless: str = ""
    """A digest of what it computes: as `digest`, without types' names, attributes and hints."""
    exposes: tuple[str, ...] = ()
    """The constants whose addresses it stores, compares or passes on, and does not just read."""
    arguments: tuple[str, ...] = ()
    """For a kernel, a digest of each argument's type, or "" if the compiler dropped it."""
    results: Results | None = None
    """For a small kernel, what it stores in a trial run."""


class ModuleCode(NamedTuple):
    bodies: dict[str, Body]
    """One for every symbol. A direct alias has the body of its aliasee."""
    settings: str
    """A digest of the triple, the data layout, module assembly and module-level metadata."""
    debug: str
    """A digest that changes with any debug information, or "" if there is none."""
    producer: str
    constant_ids: list[str]
    """The IDs by which the runtime identifies the module's specialization constants."""
    is_recognised: bool
    """False if the module itself has assembly, or records or named metadata that are unknown."""
    function_objects: Mapping[str, FunctionObject] = {}
    """What the compile recorded of each kernel's function object."""


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(_ENCODING, "surrogateescape")).hexdigest()[:32]


def spell(numbers: list[int]) -> str:
    """Write numbers as text for a digest."""
    return "%d," * len(numbers) % tuple(numbers)
