"""Reads and writes a shared library's device interface. docs/formats.md specifies it."""

import json
import struct
import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple

from syclink import limits
from syclink.errors import NewerFormatError
from syclink.formats import compression, elf
from syclink.formats.files import View
from syclink.formats.objects import markers
from syclink.targets.parse import parse_recorded
from syclink.targets.target import DeviceTarget

VERSION = 1
GUARD_PREFIX = "__syclink_guard_"
_MAGIC = b"SYCLINK\0"
_HEADER = struct.Struct("<8sIIQ")


class KernelPrint(NamedTuple):
    """A kernel's fingerprint, which tells whether another kernel of its name is the same one."""

    digest: str
    """Covers all that it reaches in its own module."""
    options: str
    """A digest of how it was compiled. Two kernels can be compared only if this is equal."""
    calls: tuple[str, ...] = ()
    """The functions that it calls, and whose definitions the link chooses."""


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


class Interface(NamedTuple):
    """The manifest of a device interface."""

    producer: str
    offers: Mapping[DeviceTarget, Offer]


def guard_symbol(symbol: str, digest: str) -> str:
    """Name the guard for one build of a device function."""
    return f"{GUARD_PREFIX}{symbol}_{digest[:16]}"


def guarded_function(guard: str) -> str:
    """Return the symbol of the function that a guard is for."""
    return guard.removeprefix(GUARD_PREFIX).rpartition("_")[0]


def encode(interface: Interface, bitcode: Mapping[DeviceTarget, bytes]) -> bytes:
    targets, blobs = {}, bytearray()
    for target, offer in sorted(interface.offers.items()):
        blob = zlib.compress(bitcode[target]) if target in bitcode else b""
        targets[str(target)] = {
            "offset": len(blobs),
            "size": len(blob),
            "exports": offer.exports,
            "kernels": {name: kernel._asdict() for name, kernel in offer.kernels.items()},
            "runtime": offer.runtime,
            "hidden": sorted(offer.hidden or ()),
            "prefixes": offer.prefixes,
        }
        blobs += blob
    document = {"producer": interface.producer, "targets": targets}
    manifest = zlib.compress(json.dumps(document, sort_keys=True).encode())
    return _HEADER.pack(_MAGIC, VERSION, 0, len(manifest)) + manifest + blobs


def read(file: elf.Elf) -> tuple[Interface, dict[DeviceTarget, View]] | None:
    """Return a library's interface and each target's compressed bitcode, or None if it has none."""
    sections = file.named(markers.INTERFACE)
    return decode(file.content(sections[0])) if sections else None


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
    kernels = read_kernels(row["kernels"])
    exports = {name: str(guard) for name, guard in row["exports"].items()}
    hidden = frozenset(map(str, row["hidden"])) if "hidden" in row else None
    prefixes = {prefix: str(digest) for prefix, digest in row.get("prefixes", {}).items()}
    return Offer(exports, kernels, bool(row["runtime"]), hidden, prefixes)


def read_kernels(rows: dict[str, Any]) -> dict[str, KernelPrint]:
    """Convert the JSON form of kernels' fingerprints."""
    return {
        name: KernelPrint(str(row["digest"]), str(row["options"]), tuple(map(str, row["calls"])))
        for name, row in rows.items()
    }
