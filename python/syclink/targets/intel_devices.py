"""Expands a value of ocloc's `-device` into GPUs, using Syclink's own tables."""

import re
from collections.abc import Sequence

from syclink import patterns
from syclink.targets import tables
from syclink.targets.parse import parse_intel_device
from syclink.targets.target import INTEL_GPU, DeviceTarget

Product = tuple[int, int]
"""A GPU's version without its last component, which is the stepping."""

_VERSION = patterns.deferred(r"([0-9]{1,4})_([0-9]{1,3})_([0-9]{1,3})")
_PRODUCTS = tables.INTEL_GPU_PRODUCTS
_OLDEST, _NEWEST = min(_PRODUCTS), max(_PRODUCTS)


def parse_intel_devices(text: str) -> tuple[DeviceTarget, ...]:
    """Parse a comma list of names, generations, versions, ranges and `*`, without repeats.

    Every stepping of a GPU counts as that GPU. Generations, ranges and `*` expand to the GPUs in
    our tables, which may differ from an installed ocloc's. An item that is not in the tables, such
    as a PCI ID or a new name, is kept as written, and matches no other target.
    """
    return tuple(dict.fromkeys(each for item in split_list(text) for each in _devices(item)))


def gpus_that_load(devices: Sequence[DeviceTarget], is_archive: bool) -> tuple[DeviceTarget, ...]:
    """List the GPUs that run what ocloc builds for these devices, without recompiling it."""
    archs = [device.arch for device in devices]
    if not is_archive:
        archs = [tables.INTEL_GPU_FAMILIES.get(arch, (arch,))[0] for arch in archs]
    table = tables.INTEL_ARCHIVE_MEMBER_RUNS_ON if is_archive else tables.INTEL_LONE_BINARY_RUNS_ON
    gpus = (DeviceTarget(INTEL_GPU, each) for arch in archs for each in table.get(arch, (arch,)))
    return tuple(dict.fromkeys(gpus))


def is_early_stepping(version: str) -> bool:
    match = _VERSION.fullmatch(version.replace(".", "_"))
    own = tables.INTEL_GPU_STEPPINGS.get((int(match[1]), int(match[2])), 0) if match else 0
    return bool(match and int(match[3]) < own)


def device_list(gpus: Sequence[DeviceTarget]) -> str:
    """Spell GPUs as a value of `-device`. In a list, ocloc refuses names with underscores."""
    return ",".join(g.arch.replace("_", "." if g.arch[0].isdigit() else "-") for g in gpus)


def split_list(text: str) -> list[str]:
    """Split a comma list, which may still be in quotes."""
    return [item for item in text.strip("\"' ").split(",") if item]


def _devices(item: str) -> list[DeviceTarget]:
    first, colon, last = (":" if item == "*" else item).partition(":")
    if colon:
        lower = _span(first) if first else (_OLDEST, _OLDEST)
        upper = _span(last) if last else (_NEWEST, _NEWEST)
        if lower and upper:  # ocloc takes the ends in either order
            return _between(min(*lower, *upper), max(*lower, *upper))
    device = _device(item)
    span = tables.INTEL_GPU_GENERATIONS.get(device.arch)
    return _between(*span) if span else [device]


def unpacked_version(number: int) -> str:
    """Spell a GPU's version that is packed into 10, 8 and 14 bits."""
    return f"{number >> 22}.{number >> 14 & 0xFF}.{number & 0x3F}"


def _device(name: str) -> DeviceTarget:
    name = unpacked_version(int(name)) if re.fullmatch(r"[0-9]{8,10}", name) else name
    device = parse_intel_device(name)
    if version := _VERSION.fullmatch(device.arch):
        return device._replace(arch=_PRODUCTS.get((int(version[1]), int(version[2])), device.arch))
    return device


def _span(name: str) -> tuple[Product, Product] | None:
    """Return the first and the last product that one end of a range stands for."""
    arch = _device(name).arch
    arch = tables.INTEL_GPU_FAMILIES.get(arch, (arch,))[0]  # as ocloc reads dg2 in a range
    own = next(((product, product) for product, known in _PRODUCTS.items() if known == arch), None)
    return own or tables.INTEL_GPU_GENERATIONS.get(arch)


def _between(first: Product, last: Product) -> list[DeviceTarget]:
    products = sorted(product for product in _PRODUCTS if first <= product <= last)
    return [DeviceTarget(INTEL_GPU, _PRODUCTS[product]) for product in products]
