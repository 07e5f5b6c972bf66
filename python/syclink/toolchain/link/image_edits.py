"""Changes symbols' linkage in each image's bitcode, between sycl-post-link and the backend."""

import re
import shlex
import sys

from syclink.formats import elf
from syclink.formats.files import View, read_text
from syclink.formats.images import spirv
from syclink.formats.images.table import EXPORTS, IMPORTS, VARIABLES, VIRTUAL_FUNCTIONS, read_images
from syclink.formats.objects import markers
from syclink.formats.symbol_names import is_reserved, shared_name
from syclink.scratch import write_script, write_to
from syclink.targets.parse import parse_recorded
from syclink.targets.target import AMD_GPU, DeviceTarget

_PLACEHOLDER = "__devicelib_assert_fail"


def edit_image(code: str, properties: str, target: DeviceTarget) -> None:
    """Edit an image's bitcode file as its properties require."""
    groups = {line.strip("[]") for line in read_text(properties).splitlines() if line[:1] == "["}
    if groups & {VIRTUAL_FUNCTIONS, IMPORTS, EXPORTS}:
        _share_placeholder(code)
    if target.is_jit and VIRTUAL_FUNCTIONS in groups:
        _share_definitions(code)
    elif VARIABLES in groups:
        _keep_variables(code, target)


def _share_definitions(code: str) -> None:
    """Make inline what the compiler puts into every image that needs it, such as `rand`'s state.

    The runtime links the images that have virtual functions, and fails if two define one symbol.
    A `static` device global is named by its ID, so that a backend cannot drop it either.
    """
    from syclink.formats.llvm import edit
    from syclink.formats.llvm.table import read_table
    from syclink.summary import GLOBAL, INDIRECT, LOCAL, POINTER_TARGET
    from syclink.summary.summarize import device_globals

    table = read_table(view := _read(code))
    ids = device_globals(table)
    static = {n: shared_name(ids[n].unique_id) for n in ids if table.symbols[n].linkage in LOCAL}
    public = (each for each in table.symbols.values() if each.linkage in GLOBAL)
    repeated = (
        each.name
        for each in public
        if not each.is_function or INDIRECT.intersection(each.attributes) == {POINTER_TARGET}
    )
    view = View.of_bytes(edit.make_inline(view, {*repeated, *static}), code)
    write_to(code, edit.rename(view, lambda name: static.get(name, name)))


def _share_placeholder(code: str) -> None:
    """Keep `assert` working in an image that the runtime links with others.

    A backend replaces the device library's placeholder for a failed assertion, which it finds by
    name. sycl-post-link makes that function internal, so a link of two images renames one's copy,
    and that image's assertions would then fail silently. The copies of an inline one are merged.
    """
    if (view := _read(code)).find(_PLACEHOLDER.encode()) >= 0:
        from syclink.formats.llvm import edit

        write_to(code, edit.make_inline(view, {_PLACEHOLDER}))


def _keep_variables(code: str, target: DeviceTarget) -> None:
    """Make the device globals external, so that they stay if the backend removes their last use.

    The image's properties are written by now. The runtime writes to each variable that they list
    without image scope, and the launch throws if one is gone.
    """
    from syclink.formats.llvm import edit
    from syclink.formats.llvm.table import read_table
    from syclink.summary import STATE, STRONG
    from syclink.summary.summarize import device_globals, state_of

    table = read_table(view := _read(code))
    variables = (table.symbols[name] for name in device_globals(table) if not is_reserved(name))
    at_risk = (each for each in variables if each.linkage != STRONG or target.family == AMD_GPU)
    if names := {each.name for each in at_risk if state_of(each) == STATE}:
        write_to(code, edit.preserve(view, names))


def _read(path: str) -> View:
    """Read a file that is about to be overwritten, and so cannot stay mapped."""
    return View.of_bytes(View.of_file(path).read(), path)


def needs_edits(unit: View) -> bool:
    """Say whether `edit_image` may change any of the images that were built without it."""
    images = read_images(elf.Elf(unit))
    if any(not all(i.variables.values()) or (i.virtual_sets and i.target.is_jit) for i in images):
        return True
    return any(
        code.startswith(markers.SPIRV_MAGIC)
        and code.find(_PLACEHOLDER.encode()) >= 0
        and _PLACEHOLDER not in spirv.read_symbols(code)[1]
        for image in images
        if image.imports or image.exports
        for code in [image.code()]
    )


def write_editing_script(post_link: str, target: DeviceTarget, folder: str) -> str:
    """Write a sycl-post-link wrapper that then edits the images. Return its folder."""
    python = ["env", f"PYTHONPATH={':'.join(sys.path)}", sys.executable, "-SPm", __name__]
    both = f'{shlex.quote(post_link)} "$@" && {shlex.join([*python, str(target)])} "$@"\nexit\n'
    return write_script(folder, post_link, both)


def _edit_outputs(target: str, *arguments: str) -> None:
    """Edit the images that sycl-post-link wrote when it was given these arguments."""
    table = re.sub(r"^\w+,", "", arguments[arguments.index("-o") + 1])  # it may name a GPU first
    titles, *lines = read_text(table).splitlines()
    for line in lines:
        row = dict(zip(titles.strip("[]").split("|"), line.split("|"), strict=False))
        edit_image(row["Code"], row["Properties"], parse_recorded(target) or DeviceTarget(target))


if __name__ == "__main__":
    _edit_outputs(*sys.argv[1:])
