"""Determines whether Syclink linked a file's device images."""

from collections.abc import Sequence

from syclink.formats import elf
from syclink.formats.images.table import Image
from syclink.formats.objects import markers
from syclink.formats.stored import link_mark

SYCLINK, MIXED, OTHER = "syclink", "mixed", "other"


def count_linked_by_syclink(file: elf.Elf, images: Sequence[Image]) -> int:
    """Count the images that Syclink linked, in this file's own link or by `syclink prelink`."""
    sections = [file.content(section) for section in file.named(markers.PRELINKED_IMAGES)]
    prelinked = sum(
        any(0 <= image.stored.start - each.start < each.size for each in sections)
        for image in images
    )
    if file.type == elf.RELOCATABLE:
        return prelinked
    if (marked := link_mark.read(file)) is not None:
        return min(len(images), marked + prelinked)
    # Early builds of 0.1.0 left no link mark. A device interface shows that Syclink did the link,
    # and so do guards, unless they may have come from a prelinked archive.
    has_traces = file.named(markers.INTERFACE) or (file.named(markers.GUARDS) and not prelinked)
    return len(images) if has_traces else prelinked
