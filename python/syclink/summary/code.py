"""Defines what both readers of code say of a module. Digests compare only within one reader."""

import hashlib
from typing import NamedTuple


class Body(NamedTuple):
    digest: str
    """Of a symbol's code or initializer, type, attributes and metadata, with each symbol that it
    mentions replaced by an index into `mentions`.

    It leaves out the symbol's name, linkage, visibility, dso_local and comdat, debug information,
    source locations, "sycl-module-id", all numbering, and the `.N` that ends a type's name.
    """
    spelling: str
    """Of what `digest` leaves out but an image may show: linkage, visibility, values' names."""
    mentions: tuple[str, ...]
    """Names in the Table, in order of first use. A symbol's own is here only if it uses itself."""
    instructions: int
    aspects: tuple[str, ...]
    annotated_kernel: bool
    """Whether nvvm.annotations, and not its calling convention, makes it a kernel."""


class ModuleCode(NamedTuple):
    bodies: dict[str, Body]
    """For every symbol of the Table. A direct alias has its aliasee's."""
    settings: str
    """A digest of the triple, the data layout, module assembly and module-level metadata."""
    debug: str
    """A digest that changes with any debug information, or "" if there is none."""
    producer: str


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="surrogatepass")).hexdigest()[:32]


def without_numbers(name: str) -> str:
    """Strip the `.N` by which LLVM tells namesakes apart, and which moves with unrelated edits."""
    first, *rest = name.split(".")
    return ".".join((first, *(word for word in rest if not word.isdigit())))
