"""Reads and writes the record of the kernels in finished images. docs/formats.md specifies it."""

import json
import zlib
from collections.abc import Mapping
from typing import NamedTuple

from syclink import limits
from syclink.errors import NewerFormatError
from syclink.formats import compression, elf
from syclink.formats.stored.interface import KernelPrint, read_kernels

VERSION = 1
SECTION = ".syclink.kernels"


class KernelRecord(NamedTuple):
    """What a link would have read from the bitcode that the images were made of."""

    kernels: Mapping[str, KernelPrint]
    prefixes: tuple[str, ...]


def encode(record: KernelRecord) -> bytes:
    kernels = {name: each._asdict() for name, each in record.kernels.items()}
    document = {"version": VERSION, "kernels": kernels, "prefixes": record.prefixes}
    return zlib.compress(json.dumps(document, sort_keys=True).encode())


def read(file: elf.Elf) -> KernelRecord | None:
    """Return the record in an object of images, or None if it has none."""
    if not (sections := file.named(SECTION)):
        return None
    try:
        document = json.loads(compression.inflate(file.content(sections[0]), limits.MANIFEST_BYTES))
        if (version := document["version"]) > VERSION:
            raise NewerFormatError(file.view.label, "its kernel record has", version, VERSION)
        return KernelRecord(
            read_kernels(document["kernels"]), tuple(map(str, document["prefixes"]))
        )
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise file.view.damaged("its kernel record is garbled") from None
