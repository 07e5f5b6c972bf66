"""Reads and writes the link mark, which says how many of a file's images Syclink linked.

Only a final link adds it, so no other link can inherit it. docs/reference/formats.md specifies it.
"""

import struct

from syclink.errors import NewerFormatError
from syclink.formats import elf
from syclink.formats.objects import markers

VERSION = 1
_MARK = struct.Struct("<II")
_IMAGE_TABLE_ROW = 16


def count_images(file: elf.Elf) -> int:
    """Count the images in an object that a device link wrote."""
    return sum(section.size for section in file.named(markers.IMAGE_TABLE)) // _IMAGE_TABLE_ROW


def encode(images: int) -> bytes:
    return _MARK.pack(VERSION, images)


def read(file: elf.Elf) -> int | None:
    """Return the number of images in a file's mark, or None if it has no mark."""
    if not (sections := file.named(markers.LINK_MARK)):
        return None
    version, images = _MARK.unpack(file.content(sections[0]).read(0, _MARK.size))
    if version > VERSION:
        raise NewerFormatError(file.view.label, "its link mark has", version, VERSION)
    return int(images)
