"""Reads and writes a prelinked member's record of bindings. See docs/reference/formats.md."""

import json
import zlib
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from syclink import limits
from syclink.errors import NewerFormatError
from syclink.formats import compression, elf
from syclink.formats.files import View
from syclink.formats.stored.interface import Users, read_users
from syclink.formats.stored.kernel_print import KernelPrint, read_kernels, write_kernels
from syclink.targets.parse import parse_recorded
from syclink.targets.target import DeviceTarget

VERSION = 2
ANCHOR = "__syclink_prelinked_v"
SECTION = ".syclink.prelinked.record"


class Binding(NamedTuple):
    """The definition that prelinking gave a symbol. Its digests are empty if it found none."""

    digest: str = ""
    deep_digest: str = ""
    """A digest of the definition and of all the code that it reaches."""
    strength: int = 0
    is_inline: bool = False
    member: str = ""
    """The anchor symbol of the archive member that defines it, or "" if no member does."""
    is_copy: bool = False
    """Whether it came from a shared library."""


class Record(NamedTuple):
    """The kernels and bindings in a member's images, for one target."""

    kernels: Mapping[str, KernelPrint]
    bindings: Mapping[str, Binding]
    one_image: Sequence[str] = ()
    """What these kernels use that can be shared only between kernels of the same image."""
    image_scope: Users = MappingProxyType({})


class Member:
    """A member of a prelinked archive. One of format version 1 has no anchor and no records."""

    def __init__(
        self, anchor: str = "", records: Mapping[DeviceTarget, Record] | None = None
    ) -> None:
        self.anchor = anchor
        self.records = records


def encode(member: Member) -> bytes:
    targets = {
        str(target): {
            "kernels": write_kernels(record.kernels),
            "bindings": record.bindings,
            "one_image": record.one_image,
            "image_scope": dict(record.image_scope),
        }
        for target, record in (member.records or {}).items()
    }
    document = {"anchor": member.anchor, "targets": targets}
    return zlib.compress(json.dumps(document, sort_keys=True).encode())


def read(view: View) -> Member | None:
    """Read an archive's member. Return None if it is not from `syclink prelink`."""
    start = view.find(b"\0" + ANCHOR.encode())
    if start < 0:
        return None
    version = view.string(start + 1).removeprefix(ANCHOR).partition("_")[0]
    if not version.isdecimal() or int(version) > VERSION:
        raise NewerFormatError(view.label, "it was prelinked in", version, VERSION)
    file = elf.Elf(view)
    if not (sections := file.named(SECTION)):
        return Member()
    try:
        document = json.loads(compression.inflate(file.content(sections[0]), limits.MANIFEST_BYTES))
        records = {
            target: Record(
                read_kernels(row["kernels"]),
                {name: Binding(*fields) for name, fields in row["bindings"].items()},
                list(map(str, row["one_image"])),
                read_users(row.get("image_scope", {})),
            )
            for name, row in document["targets"].items()
            if (target := parse_recorded(name))
        }
        return Member(str(document["anchor"]), records)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise view.damaged("its record of prelinking is garbled") from None
