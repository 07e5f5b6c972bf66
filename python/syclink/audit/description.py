"""Describes a file's contents, as `syclink inspect --json` prints them."""

from collections.abc import Callable, Iterable
from typing import Any

from syclink import summary
from syclink.audit.contents import Contents
from syclink.audit.kernels import own_devices
from syclink.formats.images import cpu_image
from syclink.formats.images.coverage import code_of, kernel_codes
from syclink.formats.images.launch import start_on
from syclink.formats.images.table import Image
from syclink.formats.source_names import symbol_as_json
from syclink.formats.stored.interface import guarded_function
from syclink.formats.symbol_names import is_reserved
from syclink.targets.target import CPU, INTEL_GPU, SPIR64_GEN, DeviceTarget

SYMBOL_LISTS = ("kernels", "exports", "imports", "copies", "uncallable")
OTHER_INTEL_GPU = DeviceTarget(INTEL_GPU, "other")
_UNDEFINED = frozenset((summary.DECLARED, summary.OPTIONAL))


def _symbols(pairs: Iterable[tuple[str, object]]) -> list[dict[str, Any]]:
    targets: dict[str, set[str]] = {}
    for symbol, target in pairs:
        targets.setdefault(symbol, set()).add(str(target))
    return [symbol_as_json(name) | {"targets": sorted(targets[name])} for name in sorted(targets)]


def _instruction_set(image: Image) -> str | None:
    return cpu_image.instruction_set(image.code()) if image.target == CPU else None


def _gpus(image: Image) -> list[str]:
    found = code_of(image).machine if image.target == SPIR64_GEN else ()
    return [str(gpu) for gpu in found if gpu != SPIR64_GEN]


def _launches(contents: Contents) -> dict[str, str]:
    """Say what each device does at worst with the file's linked kernels."""
    built = kernel_codes(contents.images)
    distinct, devices = set(built.values()), own_devices(built)
    if any(code.targets[0].is_spir for codes in distinct for code in codes):
        devices += [OTHER_INTEL_GPU, CPU]
    starts = {device: max(start_on(device, codes) for codes in distinct) for device in devices}
    return {str(device): start.name.lower() for device, start in starts.items()}


def describe(contents: Contents) -> dict[str, Any]:
    kernels: list[tuple[str, object]] = []
    exports: list[tuple[str, object]] = []
    imports: list[tuple[str, object]] = []
    for image in contents.images:
        kernels += [(name, target) for name in image.kernels for target in image.targets]
        exports += [(name, image.target) for name in image.exports]
        imports += [(name, image.target) for name in image.imports]
    for target, module, _ in contents.unlinked:
        kernels += [(kernel, target) for kernel in module.kernels]
        exports += [(name, target) for name, each in module.symbols.items() if each.exported]
        imports += [(name, target) for name in module.names(_UNDEFINED)]
    offers = contents.interface.offers if contents.interface else {}
    exports += [(name, target) for target, offer in offers.items() for name in offer.exports]
    satisfied = set(exports)
    targets = {*offers, *(target for each in contents.images for target in each.targets)}
    targets |= {each.target for each in contents.unlinked}
    copied = dict.fromkeys(guarded_function(guard.name) for guard in contents.guards.needed)
    return {
        "file": contents.label,
        "kind": contents.kind,
        "linked_by": contents.linked_by,
        "targets": [str(target) for target in sorted(targets)],
        "kernels": _symbols(kernels),
        "exports": _symbols(exports),
        "uncallable": _symbols((n, t) for t, offer in offers.items() for n in offer.uncallable),
        "imports": _symbols(i for i in imports if i not in satisfied and not is_reserved(i[0])),
        "copies": list(map(symbol_as_json, copied)),
        "images": [
            {
                "target": str(image.target),
                "targets": list(map(str, image.targets)),
                "bytes": image.stored.size,
                "compressed": image.compressed,
                "kernels": image.kernels,
                "gpus": _gpus(image),
                "instruction_set": _instruction_set(image),
            }
            for image in contents.images
        ],
        "launches": _launches(contents),
        "modules": [{"target": str(each.target), "bytes": each.size} for each in contents.unlinked],
        "device_interface": contents.interface is not None,
    }


def filtered(file: dict[str, Any], matches: Callable[[str, str], bool]) -> dict[str, Any]:
    """Keep only the matching symbols in a description. Its images are not filtered."""
    return file | {
        key: [each for each in file[key] if matches(each["name"], each["symbol"])]
        for key in SYMBOL_LISTS
    }
