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
    """Of what `digest` leaves out but an image may show: type names, linkage, visibility."""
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


def without_suffix(type_name: str) -> str:
    """Return a type's name without the `.N` at its end.

    LLVM tells types of one name apart by that number, which moves with unrelated edits.
    """
    words = type_name.split(".")
    while len(words) > 1 and words[-1].isdigit():
        words.pop()
    return ".".join(words)
