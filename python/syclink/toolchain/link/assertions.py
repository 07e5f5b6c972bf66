"""Keeps `assert` working in images that the runtime links together.

A backend replaces the device library's placeholder for a failed assertion, which it finds by name.
sycl-post-link makes that function internal, so a link of two images renames one's copy, and that
image's assertions would then fail silently. The copies of an inline function are merged instead.
"""

import shlex
import sys

from syclink.formats import elf
from syclink.formats.files import View, read_text
from syclink.formats.images import spirv
from syclink.formats.images.table import EXPORTS, IMPORTS, VIRTUAL_FUNCTIONS, read_images
from syclink.formats.objects import markers
from syclink.scratch import write_script, write_to

_PLACEHOLDER = "__devicelib_assert_fail"


def share_placeholder(code: str, properties: str) -> None:
    """Make the placeholder inline in an image's bitcode file, if the runtime may link the image."""
    titles = read_text(properties).splitlines()
    if any(f"[{group}]" in titles for group in (VIRTUAL_FUNCTIONS, IMPORTS, EXPORTS)):
        _make_inline(code)


def needs_sharing(unit: View) -> bool:
    """Say whether an object defines the placeholder in a SPIR-V image that the runtime may link."""
    return any(
        code.startswith(markers.SPIRV_MAGIC)
        and code.find(_PLACEHOLDER.encode()) >= 0
        and _PLACEHOLDER not in spirv.read_symbols(code)[1]
        for image in read_images(elf.Elf(unit))
        if image.uses_virtual_functions or image.imports or image.exports
        for code in [image.code()]
    )


def write_sharing_script(translator: str, folder: str) -> str:
    """Write an llvm-spirv wrapper that first makes the placeholder inline. Return its folder."""
    python = ["env", f"PYTHONPATH={':'.join(sys.path)}", sys.executable, "-SPm", __name__]
    return write_script(folder, translator, f'{shlex.join(python)} "$@" || exit\n')


def _make_inline(code: str) -> None:
    view = View.of_bytes(View.of_file(code).read(), code)
    if view.find(_PLACEHOLDER.encode()) >= 0:
        from syclink.formats.llvm import edit

        write_to(code, edit.make_inline(view, _PLACEHOLDER))


if __name__ == "__main__":
    _make_inline(sys.argv[-1])  # the translator's input
