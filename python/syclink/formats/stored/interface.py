"""Reads and writes device interfaces and kernel records. docs/reference/formats.md specifies both.

A kernel record has the form of a device interface that exports nothing.
"""

import json
import os
import struct
import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from syclink import limits
from syclink.cache.keys import key_of
from syclink.errors import NewerFormatError
from syclink.formats import compression, elf
from syclink.formats.files import View
from syclink.formats.objects import markers
from syclink.formats.stored.kernel_print import KernelPrint, read_kernels, write_kernels
from syclink.targets.parse import parse_recorded
from syclink.targets.target import DeviceTarget

VERSION = 1
GUARD_PREFIX = "__syclink_guard_"
_CODE_DIGITS = 16
_MAGIC = b"SYCLINK\0"
_HEADER = struct.Struct("<8sIIQ")


Users = Mapping[str, Sequence[str]]
"""Maps the unique ID of each image-scope device global to the kernels that use it."""


class Offer(NamedTuple):
    """The device code that a library provides for one target."""

    exports: Mapping[str, str]
    """Maps each exported function or variable to its guard symbol, or to "" if guards are off."""
    kernels: Mapping[str, KernelPrint]
    runtime: bool
    """Whether the library also has an image that exports them to the SYCL runtime."""
    hidden: frozenset[str] | None = frozenset()
    """The exports that the library hides from host code, or None if that is not recorded."""
    prefixes: Mapping[str, str] = {}
    """Maps the unique prefix of each of the library's objects that has one to its digest."""
    image_scope: Users | None = None
    """The users of the library's image-scope variables, or None if they are not recorded."""
    owners: Mapping[str, str] = {}
    """Maps each device global from another library to the library that hides it, or to ""."""
    uncallable: Mapping[str, str] = {}
    """Maps each export that consumers cannot copy to the unshareable variable that it uses."""
    interposable: frozenset[str] = frozenset()
    """The symbols in code copied from other libraries that the loader may bind elsewhere."""
    imports: frozenset[str] = frozenset()
    """The functions that its kernels call, and that it leaves for a consumer to define."""


class Interface(NamedTuple):
    """The manifest of a device interface."""

    producer: str
    offers: Mapping[DeviceTarget, Offer]


def guard_symbol(symbol: str, code_digest: str, library: str) -> str:
    """Name the guard for one build of a library's device function. This must never change."""
    return f"{GUARD_PREFIX}{symbol}_{code_digest[:_CODE_DIGITS]}{key_of(library)[:8]}"


def guarded_code(guard: str) -> str:
    """Return the part of a guard's name that stands for the function's code."""
    return guard.rpartition("_")[2][:_CODE_DIGITS]


def library_name(soname: str, path: str) -> str:
    """Return what identifies a library in all its builds: its soname, or else its file's name."""
    return soname or "".join(os.path.basename(path).partition(".so")[:2])


def guarded_function(guard: str) -> str:
    """Return the symbol of the function that a guard is for."""
    return guard.removeprefix(GUARD_PREFIX).rpartition("_")[0]


def encode(interface: Interface, bitcode: Mapping[DeviceTarget, bytes] = {}) -> bytes:
    targets, blobs = {}, bytearray()
    for target, offer in sorted(interface.offers.items()):
        blob = zlib.compress(bitcode[target]) if target in bitcode else b""
        targets[str(target)] = {
            "offset": len(blobs),
            "size": len(blob),
            "exports": offer.exports,
            "kernels": write_kernels(offer.kernels),
            "runtime": offer.runtime,
            "hidden": sorted(offer.hidden or ()),
            "prefixes": offer.prefixes,
            "image_scope": offer.image_scope,
            "owners": offer.owners,
            "uncallable": offer.uncallable,
            "interposable": sorted(offer.interposable),
            "imports": sorted(offer.imports),
        }
        blobs += blob
    document = {"producer": interface.producer, "targets": targets}
    manifest = zlib.compress(json.dumps(document, sort_keys=True).encode())
    return _HEADER.pack(_MAGIC, VERSION, 0, len(manifest)) + manifest + blobs


def read(file: elf.Elf) -> tuple[Interface, dict[DeviceTarget, View]] | None:
    """Return a library's interface and each target's compressed bitcode, or None if it has none."""
    sections = file.named(markers.INTERFACE)
    return decode(file.content(sections[0])) if sections else None


def read_records(file: elf.Elf, name: str) -> Iterator[Interface]:
    """Read the records in a section. The linker has joined those of all its objects."""
    for view in map(file.content, file.named(name)):
        start = 0
        while start >= 0:
            yield decode(record := view.part(start, view.size - start))[0]
            manifest_size = _HEADER.unpack(record.read(0, _HEADER.size))[-1]
            start = view.find(_MAGIC, start + _HEADER.size + manifest_size)


def read_record(file: elf.Elf) -> Interface | None:
    """Merge a file's kernel records. Return None if it has none, as with a device interface."""
    records = list(read_records(file, markers.KERNELS))
    offers: dict[DeviceTarget, Offer] = {}
    for target, offer in (each for record in records for each in record.offers.items()):
        offers[target] = _joined(offers[target], offer) if target in offers else offer
    return Interface(records[0].producer, offers) if records else None


def _joined(one: Offer, other: Offer) -> Offer:
    users = [*(one.image_scope or {}).items(), *(other.image_scope or {}).items()]
    return one._replace(
        kernels={**other.kernels, **one.kernels},
        prefixes={**other.prefixes, **one.prefixes},
        owners={**other.owners, **one.owners},
        image_scope={
            variable: sorted({name for each, names in users if each == variable for name in names})
            for variable, _ in users
        },
    )


def decode(view: View) -> tuple[Interface, dict[DeviceTarget, View]]:
    magic, version, _, manifest_size = _HEADER.unpack(view.read(0, _HEADER.size))
    if magic != _MAGIC or version == 0:
        raise view.damaged("its device interface has no header")
    if version > VERSION:
        raise NewerFormatError(view.label, "its device interface has", version, VERSION)
    manifest = compression.inflate(view.part(_HEADER.size, manifest_size), limits.MANIFEST_BYTES)
    offers, blobs = {}, {}
    try:
        document = json.loads(manifest)
        for name, row in document["targets"].items():
            if target := parse_recorded(name):  # a later Syclink may know more targets
                offers[target] = _offer(row)
                start = _HEADER.size + manifest_size + int(row["offset"])
                blobs[target] = view.part(start, int(row["size"]))
        return Interface(str(document["producer"]), offers), blobs
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError):
        raise view.damaged("the manifest of its device interface is garbled") from None


def _offer(row: dict[str, Any]) -> Offer:
    def texts(key: str) -> dict[str, str]:
        return {name: str(value) for name, value in row.get(key, {}).items()}

    users = row.get("image_scope")
    return Offer(
        exports={name: str(guard) for name, guard in row["exports"].items()},
        kernels=read_kernels(row["kernels"]),
        runtime=bool(row["runtime"]),
        hidden=frozenset(map(str, row["hidden"])) if "hidden" in row else None,
        prefixes=texts("prefixes"),
        image_scope=None if users is None else read_users(users),
        owners=texts("owners"),
        uncallable=texts("uncallable"),
        interposable=frozenset(map(str, row.get("interposable", ()))),
        imports=frozenset(map(str, row.get("imports", ()))),
    )


def read_users(rows: dict[str, Any]) -> Users:
    return {variable: list(map(str, kernels)) for variable, kernels in rows.items()}
