"""Finds the machine code in a device image, and reads each kernel's resources from it."""

from collections.abc import Iterator

from syclink.formats import elf
from syclink.formats.files import View
from syclink.formats.images import amd_code_object, cpu_image, cubin, fatbin, zebin
from syclink.formats.images.coverage import intel_binaries
from syclink.formats.images.resources import Resources
from syclink.formats.images.table import Image
from syclink.formats.objects import bundles, markers
from syclink.targets.intel_devices import parse_intel_devices
from syclink.targets.parse import parse_recorded
from syclink.targets.target import AMD_GPU, CPU, SPIR64_GEN, DeviceTarget

_Found = Iterator[tuple[DeviceTarget, dict[str, Resources]]]


def kernel_resources(image: Image) -> Iterator[tuple[str, DeviceTarget, Resources]]:
    """Yield each of an image's kernels for each of its architectures, with its figures."""
    if kernels := image.kernels:
        found = dict(_by_target(image.code(), image.target))
        for target, figures in (found or {each: {} for each in image.targets}).items():
            yield from ((name, target, figures.get(name, Resources())) for name in kernels)


def _by_target(code: View, target: DeviceTarget) -> _Found:
    if code.startswith(fatbin.MAGIC):
        yield from _in_fat_binary(code, target)
    elif code.startswith(markers.BINARY_BUNDLE_MAGICS):
        for name, part in bundles.binary_bundle(code):
            if part.startswith(elf.MAGIC_64):
                own = parse_recorded(name[name.find("gfx") :]) or target
                yield own, amd_code_object.read_resources(elf.Elf(part))
    elif target.is_intel_gpu:
        for version, file in intel_binaries(code):
            gpus = parse_intel_devices(version) if target == SPIR64_GEN else ()
            yield (gpus[0] if gpus else target), zebin.read_resources(file)
    elif code.startswith(elf.MAGIC_64):
        reader = cpu_image if target == CPU else zebin
        reader = amd_code_object if target.family == AMD_GPU else reader
        yield target, reader.read_resources(elf.Elf(code))


def _in_fat_binary(code: View, target: DeviceTarget) -> _Found:
    """Yield each architecture's resources. PTX has none, so cubins come last and override it."""
    for member in sorted(fatbin.members(code), key=lambda each: each.kind == fatbin.CUBIN):
        figures = {}
        if member.kind == fatbin.CUBIN:
            file = elf.Elf(View.of_bytes(member.content(), code.label))
            figures = cubin.read_resources(file, int(member.arch[3:].rstrip("af")))
        yield parse_recorded(member.arch) or target, figures
