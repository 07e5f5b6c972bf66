"""Checks a built object's images for missing code, so that no kernel is lost silently."""

from syclink.formats import elf
from syclink.formats.files import View
from syclink.formats.images.coverage import code_of
from syclink.formats.images.symbols import image_symbols, lost_variables
from syclink.formats.images.table import read_images
from syclink.formats.stored.link_mark import count_images
from syclink.plan.model import Batch
from syclink.targets.target import SPIR64
from syclink.toolchain.libraries.supplied import unsupplied


def gaps_in(batch: Batch, content: bytes) -> tuple[object, ...]:
    """Return the fields of `Built` that say what a batch's images lack, and where they run.

    Raise InputError if an image is damaged, since nothing of it may then be kept.
    """
    first = batch[0]
    label = first.code.slices[0].module.label if first.finished else f"unit {first.name}"
    view = View.of_bytes(content, label)
    file = elf.Elf(view)
    every = [(image, image_symbols(image)) for image in read_images(file)]
    dropped, undefined = [], []
    for unit in batch:
        own = [each for each in every if len(batch) == 1 or unit.code.target in each[0].targets]
        listed = {entry for image, _ in own for entry in image.entries}
        missing = [name for name, _ in unit.kernels if name not in listed]
        # The compiler drops a kernel only for hardware that it knows, and then from the code too.
        has_code = any(name in (symbols.defined or ()) for _, symbols in own for name in missing)
        if missing and (has_code or unit.code.target == SPIR64):
            raise view.damaged(f"no image lists the kernel {missing[0]}")
        dropped.append(missing)
        lacking = {name for name, _ in unsupplied(own)}
        # opencl-aot binds what it does not know to the C library, and so to host code.
        lacking.update(n for n in unit.unknown_builtins for _, each in own if n in each.undefined)
        undefined.append(sorted(lacking.difference(unit.imports)))
    lost = sorted({name for each in every for name in lost_variables(*each)})
    codes = [(code_of(image), image.kernels) for image, _ in every if image.kernels]
    return dropped, undefined, lost, codes, count_images(file)
