"""Defines the summary of a device module: its symbols, with their references and digests."""

import json
import sys
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

from syclink.formats.images.coverage import MadeFor
from syclink.formats.stored.kernel_print import KernelPrint
from syclink.formats.symbol_names import prefix_of_id

KERNEL, FUNCTION, VARIABLE = "kernel", "function", "variable"
# The reasons why a target's kernels are not divided into units.
VIRTUAL_FUNCTIONS, SANITIZER = "virtual functions or function pointers", "a device sanitizer"
POINTER_CALL, UNRECOGNISED = "a call through a pointer", "bitcode that Syclink does not recognise"

# LLVM's names for linkages. DECLARED is our own, for an undefined symbol that is not weak.
STRONG, INTERNAL, PINNED, INLINE = "external", "internal", "appending", "linkonce_odr"
BORROWED, OPTIONAL, DECLARED = "available_externally", "extern_weak", "declared"
LOCAL = frozenset((INTERNAL, "private", PINNED))
ODR = frozenset((INLINE, "weak_odr"))
GLOBAL = frozenset((STRONG, *ODR, "weak", "linkonce", "common"))
"""The linkages of definitions that other modules can use."""
NEEDED = frozenset((DECLARED, BORROWED))
"""The linkages of references for which a linker searches archives."""
RETAINED = {INLINE: "weak_odr", "linkonce": "weak", BORROWED: "weak_odr"}
"""Maps each linkage that lets LLVM discard an unused symbol to one that keeps the symbol."""

WEAK_RANK, UNMARKED_RANK, STRONG_RANK = range(3)
"""UNMARKED_RANK is for a strong function without SYCL_EXTERNAL, which is linked as inline."""

WORK_GROUP_MEMORY = 3
"""The address space of SYCL's local memory, on every target."""
STATE, IMAGE_STATE = "state", "image state"

_REPETITIVE = ("kind", "linkage", "state", "aspects", "source", "spelling", "exposes")
POINTER_TARGET = "referenced-indirectly"
INDIRECT = frozenset(("indirectly-callable", POINTER_TARGET))
"""These attributes mark a virtual function, and one that is called through a pointer."""


class DeviceSymbol(NamedTuple):
    """A function or variable that a module defines or declares."""

    name: str
    kind: str
    linkage: str
    digest: str
    """A digest of its code and of the local symbols that it reaches. Others count by name alone.

    Debug information, file names, numbering and the names of local constants are left out.
    """
    mentions: tuple[str, ...] = ()
    """The symbols that it refers to."""
    weight: int = 0
    """The number of its own instructions."""
    state: str = ""
    """STATE for a variable that outlives a kernel, or IMAGE_STATE for one with image scope."""
    is_work_group: bool = False
    """Whether it is a variable in work-group memory, which lasts only as long as a kernel."""
    has_local_state: bool = False
    """Whether it is, or reaches through local symbols, a mutable variable with local linkage."""
    marked: bool = False
    """Whether it is meant for use from other files, as by SYCL_EXTERNAL."""
    strength: int = 0
    """How its definition ranks for a linker: WEAK_RANK, UNMARKED_RANK or STRONG_RANK."""
    hidden: bool = False
    indirect: bool = False
    """Whether it is called through a pointer, in which case no reference shows its callers."""
    is_alias: bool = False
    aspects: tuple[str, ...] = ()
    source: str = ""
    """Its "sycl-module-id": the source file by which the compiler splits images."""
    spelling: str = ""
    """A digest of what `digest` omits but can still change an image, such as value names."""
    exposes: tuple[str, ...] = ()
    """The constants whose addresses it stores, compares or passes on, and does not just read."""

    @property
    def exported(self) -> bool:
        """Whether a shared library exports it. Users of an inline function have their own copy."""
        is_inline = self.linkage == INLINE and self.strength == WEAK_RANK
        return self.marked and not is_inline and not self.indirect


class DeviceGlobal(NamedTuple):
    """The identity of a `device_global` in the SYCL runtime."""

    unique_id: str
    size: str


class Summary(NamedTuple):
    """One module's symbols, in the module's order, and its module-wide properties."""

    symbols: dict[str, DeviceSymbol]
    kernels: dict[str, KernelPrint]
    context: str = ""
    """A digest of the module-wide settings and debug information that can change compiled code."""
    producer: str = ""
    unsplittable: str = ""
    """Why a program with this module cannot be split into units, if so."""
    finished: bool = False
    """Whether it is an object with linked images, as -fno-sycl-rdc gives, and not bitcode."""
    backend_options: str = ""
    """The attribute in which its compile recorded backend options."""
    made_for: MadeFor | None = None
    """The devices and options that its images were built for, if it is `finished`."""
    device_globals: Mapping[str, DeviceGlobal] = {}
    """The device globals that it defines, by symbol."""
    private_ids: tuple[str, ...] = ()
    """The IDs of its `static` device globals and specialization constants."""
    opaque: tuple[str, ...] = ()
    """The symbols whose references are unknown, since they use bitcode that we cannot decode."""

    @property
    def prefixes(self) -> set[str]:
        """The unique prefixes in those IDs. A module from a single source has at most one."""
        return set(map(prefix_of_id, self.private_ids))

    def defines(self, name: str) -> bool:
        """Say whether the module has a definition that other modules can use."""
        return name in self.symbols and self.symbols[name].linkage in GLOBAL

    def names(self, linkages: frozenset[str]) -> list[str]:
        """List the symbols that have one of these linkages."""
        return [name for name, symbol in self.symbols.items() if symbol.linkage in linkages]


Columns = dict[str, Iterable[Any]]
"""Maps each field of DeviceSymbol to its value in every symbol. Columns convert much faster."""


def columns_of(symbols: Iterable[DeviceSymbol]) -> Columns:
    return dict.fromkeys(DeviceSymbol._fields, ()) | dict(
        zip(DeviceSymbol._fields, zip(*symbols, strict=True), strict=False)
    )


def symbols_of(columns: Columns) -> dict[str, DeviceSymbol]:
    rows = zip(*map(columns.__getitem__, DeviceSymbol._fields), strict=True)
    return {symbol.name: symbol for symbol in map(partial(tuple.__new__, DeviceSymbol), rows)}


def encode(summary: Summary) -> bytes:
    """Write a summary as one line of JSON, with each mention as a symbol's index."""
    indexes = {name: index for index, name in enumerate(summary.symbols)}
    columns = columns_of(summary.symbols.values())
    columns["mentions"] = [[indexes[each] for each in names] for names in columns["mentions"]]
    for field in _REPETITIVE:
        values = {value: index for index, value in enumerate(dict.fromkeys(columns[field]))}
        columns[field] = [[*values], [*map(values.__getitem__, columns[field])]]
    return json.dumps([columns, *summary[1:]], separators=(",", ":")).encode()


def decode(data: bytes) -> Summary:
    columns, prints, *rest, variables, private_ids, opaque = json.loads(data)
    shared = sys.intern  # thousands of modules repeat the same few words
    names = columns["name"] = list(map(shared, columns["name"]))
    columns["mentions"] = [
        tuple([names[index] for index in indexes]) if indexes else ()
        for indexes in columns["mentions"]
    ]
    for field in _REPETITIVE:
        values, indexes = columns[field]
        values = list(map(tuple if field in ("aspects", "exposes") else shared, values))
        columns[field] = map(values.__getitem__, indexes)
    kernels = {
        shared(name): KernelPrint._make((*first, tuple(calls), tuple(types), results, a, b))
        for name, (*first, calls, types, results, a, b) in prints.items()
    }
    return Summary(symbols_of(columns), kernels, *rest)._replace(
        device_globals={name: DeviceGlobal(*row) for name, row in variables.items()},
        private_ids=tuple(private_ids),
        opaque=tuple(opaque),
    )
