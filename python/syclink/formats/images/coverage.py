"""Reads from an image's own bytes which devices run it, and what it was built with."""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from syclink.formats import elf
from syclink.formats.files import View
from syclink.formats.images import cpu_image, fatbin
from syclink.formats.images.table import Image
from syclink.formats.objects import archive
from syclink.targets.compat import serving
from syclink.targets.intel_devices import parse_intel_devices, unpacked_version
from syclink.targets.parse import parse_recorded
from syclink.targets.tables import INTEL_GPU_FAMILY_VERSIONS, INTEL_GPU_NAMES
from syclink.targets.target import CPU, INTEL_GPU, NO_PTX, NVIDIA_GPU, SPIR64_GEN, DeviceTarget

_PRODUCT_NOTE = ("IntelGT", 6)
_BUILD_OPTIONS = ".misc.buildOptions"


class MadeFor(NamedTuple):
    """The devices and backend options that some images were built for, read from their bytes."""

    devices: tuple[DeviceTarget, ...]
    options: frozenset[str]
    """The backend options that the images record."""


def made_for(images: Iterable[Image]) -> MadeFor:
    devices: set[DeviceTarget] = set()
    options: set[str] = set()
    for image in (each for each in images if each.kernels):
        devices.update(runs_on(image))
        if image.target == CPU:
            names = re.findall(r"[\w.]+", cpu_image.instruction_set(image.code()) or "")
            options.update(f"-march={name}" for name in names[-1:])
        for _, file in intel_binaries(image.code()) if image.target.is_intel_gpu else ():
            options.update(os.fsdecode(file.read(_BUILD_OPTIONS)).strip("\0").split())
    return MadeFor(tuple(sorted(devices)), frozenset(options))


def runs_on(image: Image) -> tuple[DeviceTarget, ...]:
    """List the targets that an image has code for. spir64_gen means that its GPU is unrecorded."""
    if image.target.family == NVIDIA_GPU and (code := image.code()).startswith(fatbin.MAGIC):
        members = fatbin.members(code)
        with_ptx = {each.arch for each in members if each.kind == fatbin.PTX}
        found = filter(None, {parse_recorded(each.arch) for each in members})
        return tuple(t if t.arch in with_ptx else t._replace(features=(NO_PTX,)) for t in found)
    if not image.target.is_intel_gpu:
        return image.targets
    gpus = [gpu for version, _ in intel_binaries(image.code()) for gpu in _gpus(version)]
    if image.target == SPIR64_GEN:
        return tuple(dict.fromkeys(gpus)) or image.targets
    # The runtime offers this image only to the GPU that its properties name.
    is_known = bool(gpus) and all(gpu.arch in INTEL_GPU_NAMES for gpu in (*gpus, image.target))
    return () if is_known and not serving(image.target, gpus) else image.targets


def kernels_by_code(images: Iterable[Image]) -> list[tuple[tuple[DeviceTarget, ...], list[str]]]:
    """Group kernels by their `runs_on`. A kernel with several images may be in several groups."""
    groups: dict[tuple[DeviceTarget, ...], list[str]] = {}
    for image in (each for each in images if each.kernels):
        groups.setdefault(tuple(sorted(runs_on(image))), []).extend(image.kernels)
    return list(groups.items())


def _gpus(version: str) -> tuple[DeviceTarget, ...]:
    family = INTEL_GPU_FAMILY_VERSIONS.get(version)
    return (DeviceTarget(INTEL_GPU, family),) if family else parse_intel_devices(version)


def intel_binaries(code: View) -> list[tuple[str, elf.Elf]]:
    """List ocloc's binaries in an image, each with its GPU's version or name, or with ""."""
    parts = archive.members(code) if code.startswith(archive.MAGICS) else [("", code)]
    binaries = (p for p in parts if p[1].startswith(elf.MAGIC_64) and p[0] != "generic_ir")
    files = ((name.removeprefix("64."), elf.Elf(part)) for name, part in binaries)
    return [(_version(file) or name, file) for name, file in files]


def _version(file: elf.Elf) -> str:
    """Return the version of the GPU that a binary is for, or "" if it has no such note."""
    packed = next((note.number(0, 4) for note in file.notes(*_PRODUCT_NOTE)), 0)
    return unpacked_version(packed) if packed else ""
