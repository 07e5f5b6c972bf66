"""Checks a built object's images for missing code, so that no kernel is lost silently."""

from syclink.formats import elf
from syclink.formats.files import View
from syclink.formats.images.table import read_images, rival_images
from syclink.plan.model import Batch
from syclink.toolchain.libraries.supplied import unsupplied


def gaps_in(batch: Batch, content: bytes) -> tuple[list[list[str]], list[list[str]], list[str]]:
    """List each unit's lost kernels and undefined symbols, and kernels in unmerged images."""
    every = read_images(elf.Elf(View.of_bytes(content, f"unit {batch[0].name}")))
    dropped, undefined = [], []
    for unit in batch:
        images = [each for each in every if len(batch) == 1 or unit.code.target in each.targets]
        present = {entry for image in images for entry in image.entries}
        dropped.append([name for name, _ in unit.kernels if name not in present])
        undefined.append(sorted({name for name, _ in unsupplied(images)}.difference(unit.imports)))
    return dropped, undefined, sorted(rival_images(every))
