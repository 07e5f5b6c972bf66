"""The magic numbers and section names that mark device code, and quick checks for them."""

import os

from syclink.formats import elf
from syclink.formats.files import View
from syclink.formats.objects import archive

BUNDLE = "__CLANG_OFFLOAD_BUNDLE__"
SYCL_BUNDLE = f"{BUNDLE}sycl-"
OFFLOADING = ".llvm.offloading"
FAT_LTO = ".llvm.lto"
COMPILED_SYMBOLS = ".tgtsym"
IMAGE_TABLE = ".tgtimg"
INTERFACE = ".syclink.interface"
KERNELS = ".syclink.kernels"
DROPPED = ".syclink.dropped"
GUARDS = ".syclink.guards"
LINK_MARK = ".syclink.linked"
PRELINKED_IMAGES = ".syclink.prelinked.images.of."

OPTIONS_ATTRIBUTE = "syclink-backend-options"

BITCODE_MAGIC = b"BC\xc0\xde"
SPIRV_MAGIC = b"\x03\x02\x23\x07"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
COMPRESSED_BUNDLE_MAGIC = b"CCOB"
BINARY_BUNDLE_MAGICS = (BUNDLE.encode(), COMPRESSED_BUNDLE_MAGIC)
EMBEDDED_OBJECT = b"llvm.embedded.object"


def may_hold_device_code(view: View) -> bool:
    """Say whether an object, or a member of an archive, shows any sign of device code."""
    if view.startswith(archive.MAGICS):
        return any(object_may_hold_device_code(member) for _, member in archive.members(view))
    return object_may_hold_device_code(view)


def compiled_symbols(path: str) -> bytes:
    """Return the `.tgtsym` section of a linker's output, or nothing if there is none."""
    if not os.path.isfile(path) or not elf.is_native(view := View.of_file(path)):
        return b""
    return elf.Elf(view).read(COMPILED_SYMBOLS)


def has_interface(library: View) -> bool:
    return elf.is_native(library) and bool(elf.Elf(library).named(INTERFACE))


def is_separate_link(file: elf.Elf) -> bool:
    """Say whether an object is from `-fsycl-link`. Prelinked images have no kernel record."""
    is_prelinked = file.named(PRELINKED_IMAGES) and not file.named(KERNELS)
    return bool(file.named(IMAGE_TABLE)) and not is_prelinked


def object_may_hold_device_code(view: View) -> bool:
    if elf.is_native(view):
        file = elf.Elf(view)
        marks = (SYCL_BUNDLE, OFFLOADING, COMPILED_SYMBOLS)
        return file.type == elf.RELOCATABLE and (bool(file.named(*marks)) or is_separate_link(file))
    if view.startswith(BITCODE_MAGIC):
        return view.find(EMBEDDED_OBJECT) >= 0
    return view.startswith(BINARY_BUNDLE_MAGICS)
