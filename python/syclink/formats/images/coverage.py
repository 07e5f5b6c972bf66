"""Reads from an image's own bytes which devices run it, and what it was built with."""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from syclink import patterns
from syclink.errors import InputError
from syclink.formats import elf
from syclink.formats.files import View
from syclink.formats.images import cpu_image, fatbin
from syclink.formats.images.launch import ImageCode, code_for, codes_by_kernel
from syclink.formats.images.table import Image
from syclink.formats.objects import archive
from syclink.targets.compat import serving
from syclink.targets.intel_devices import (
    gpus_that_load,
    is_early_stepping,
    parse_intel_devices,
    unpacked_version,
)
from syclink.targets.parse import parse_recorded
from syclink.targets.tables import INTEL_GPU_NAMES
from syclink.targets.target import CPU, NO_PTX, NVIDIA_GPU, SPIR64_GEN, DeviceTarget

_PRODUCT_NOTE = ("IntelGT", 6)
_BUILD_OPTIONS = ".misc.buildOptions"
_ARCHIVED_IR, _OWN_IR = "generic_ir", (".spv", "SPIRV Object")
# The CPU device refuses to build an image that has one of these options. Intel's GPUs accept them.
_GPU_OPTION = patterns.deferred(
    r"(?<!\S)-(ze-|cl-intel-|cl-poison-|cl-strict-aliasing|exclude_ir|device\b|\w*options\b)"
)


class MadeFor(NamedTuple):
    """The devices and backend options that some images were built for, read from their bytes."""

    devices: tuple[DeviceTarget, ...]
    options: frozenset[str]
    """The backend options that the images record."""
    has_ir: bool = True
    """Whether a driver can compile them all for another GPU."""


def made_for(images: Iterable[Image]) -> MadeFor:
    devices: set[DeviceTarget] = set()
    options: set[str] = set()
    has_ir = True
    for image in (each for each in images if each.kernels):
        code = code_of(image)
        devices.update(code.built_for)
        has_ir &= bool(code.portable)
        if image.target == CPU:
            names = re.findall(r"[\w.]+", cpu_image.instruction_set(image.code()) or "")
            options.update(f"-march={name}" for name in names[-1:])
        for _, file in intel_binaries(image.code()) if image.target.is_intel_gpu else ():
            options.update(os.fsdecode(file.read(_BUILD_OPTIONS)).strip("\0").split())
    return MadeFor(tuple(sorted(devices)), frozenset(options), has_ir)


def kernel_codes(images: Iterable[Image]) -> dict[str, tuple[ImageCode, ...]]:
    """Map each kernel to its images' code. The images must be in the order of registration."""
    return codes_by_kernel((code_of(image), image.kernels) for image in images if image.kernels)


def code_of(image: Image) -> ImageCode:
    """Read which machine code and which portable code an image has. A damaged one has none."""
    try:
        return _read_code(image)
    except InputError:
        return ImageCode(image.targets)


def _read_code(image: Image) -> ImageCode:
    usual = code_for(*image.targets)._replace(is_compressed=image.compressed)
    if image.target.is_intel_gpu:
        return _intel_code(image)
    if image.target.is_jit and _GPU_OPTION.search(image.options):
        return usual._replace(portable=(SPIR64_GEN,))
    if image.target.family == NVIDIA_GPU and (code := image.code()).startswith(fatbin.MAGIC):
        found = [(m.kind, t) for m in fatbin.members(code) if (t := parse_recorded(m.arch))]
        return usual._replace(
            machine=tuple(t._replace(features=(NO_PTX,)) for k, t in found if k == fatbin.CUBIN),
            portable=tuple(target for kind, target in found if kind == fatbin.PTX),
        )
    return usual


def _intel_code(image: Image) -> ImageCode:
    code = image.code()
    binaries = intel_binaries(code)
    versions = [version for version, _ in binaries]
    has_ir = any(file.named(*_OWN_IR) for _, file in binaries)
    if is_archive := code.startswith(archive.MAGICS):
        names = [name for name, _ in archive.members(code)]
        versions = [name.removeprefix("64.") for name in names if name.startswith("64.")]
        has_ir |= _ARCHIVED_IR in names
    devices = parse_intel_devices(",".join(v for v in versions if not is_early_stepping(v)))
    gpus = gpus_that_load(devices, is_archive) if any(versions) else image.targets
    if image.target != SPIR64_GEN:  # the runtime offers it only to the GPU that it names
        is_known = all(gpu.arch in INTEL_GPU_NAMES for gpu in (*gpus, image.target))
        gpus = () if is_known and not serving(image.target, gpus) else image.targets
    return ImageCode(image.targets, gpus, (SPIR64_GEN,) * has_ir)


def intel_binaries(code: View) -> list[tuple[str, elf.Elf]]:
    """List ocloc's binaries in an image, each with its GPU's version or name, or with ""."""
    parts = archive.members(code) if code.startswith(archive.MAGICS) else [("", code)]
    binaries = (p for p in parts if p[1].startswith(elf.MAGIC_64) and p[0] != _ARCHIVED_IR)
    files = ((name.removeprefix("64."), elf.Elf(part)) for name, part in binaries)
    return [(_version(file) or name, file) for name, file in files]


def _version(file: elf.Elf) -> str:
    """Return the version of the GPU that a binary is for, or "" if it has no such note."""
    packed = next((note.number(0, 4) for note in file.notes(*_PRODUCT_NOTE)), 0)
    return unpacked_version(packed) if packed else ""
