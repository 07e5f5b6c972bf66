"""Reads a built unit back, to see what its images lack. This is where the promise is kept."""

from syclink.formats import elf
from syclink.formats.files import View
from syclink.formats.images import read_images
from syclink.plan.model import Unit
from syclink.toolchain.supplied import unsupplied


def gaps_in(unit: Unit, content: bytes) -> tuple[list[str], list[str]]:
    """List the kernels that are in none of an object's images, and the symbols that those lack."""
    images = read_images(elf.Elf(View.of_bytes(content, f"unit {unit.name}")))
    present = {entry for image in images for entry in image.entries}
    dropped = [name for name, _ in unit.kernels if name not in present]
    return dropped, sorted({name for name, _ in unsupplied(images)}.difference(unit.imports))
