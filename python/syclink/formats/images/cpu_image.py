"""Reads the images that opencl-aot writes for spir64_x86_64."""

from syclink.formats import elf
from syclink.formats.elf.symbols import all_symbols
from syclink.formats.files import View
from syclink.formats.images.resources import Resources

OPENCL_EXECUTABLE = 0xFF04
"""The ELF type in which opencl-aot, and ocloc before it wrote zebin, wrap their code."""
OBJECT_SECTION = ".ocl.obj"

_FLAGS_OFFSET = 48
# Maps the flags in the image's header to the instruction set, as opencl-aot's -march names it.
_INSTRUCTION_SETS = {
    1: "sse4.2",
    2: "avx",
    3: "avx2",
    4: "avx512",
    5: "avx512 (clk)",
    6: "avx512 (icl)",
    7: "avx512 (icx)",
    8: "avx512 (spr)",
    9: "avx512 (gnr)",
}


def instruction_set(code: View) -> str | None:
    """Name the instruction set that the CPU device requires in order to load an image."""
    if not elf.is_native(code) or code.number(16, 2) != OPENCL_EXECUTABLE:
        return None
    return _INSTRUCTION_SETS.get(code.number(_FLAGS_OFFSET, 4))


def read_resources(file: elf.Elf) -> dict[str, Resources]:
    """Return the size of each function, which is all that the image records."""
    objects = (elf.Elf(file.content(section)) for section in file.named(OBJECT_SECTION))
    return {each.name: Resources(each.size) for code in objects for each in all_symbols(code)}
