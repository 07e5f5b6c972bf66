"""Reads each kernel's resources from an Intel GPU's binary, in ocloc's zebin format."""

from typing import Any

import yaml

from syclink.formats import elf
from syclink.formats.elf.symbols import all_symbols
from syclink.formats.images.resources import Resources, whole_number

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_DEEPEST = 16  # a real document nests 5 deep


def read_resources(file: elf.Elf) -> dict[str, Resources]:
    """Return each kernel's figures. There are none in ocloc's older format."""
    if not (text := file.read(".ze_info")):
        return {}
    sizes = {symbol.name: symbol.size for symbol in all_symbols(file)}
    try:
        _refuse_deep_nesting(text)
        kernels = yaml.load(text, _LOADER).get("kernels", ())
        return {kernel["name"]: _resources(kernel, sizes.get(kernel["name"])) for kernel in kernels}
    except (yaml.YAMLError, ValueError, KeyError, TypeError, AttributeError):
        raise file.view.damaged("the metadata of an Intel GPU image is garbled") from None


def _refuse_deep_nesting(text: bytes) -> None:
    """Raise ValueError for a document that would overflow the loader's stack."""
    depth = 0
    for event in yaml.parse(text, _LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > _DEEPEST:
            raise ValueError


def _resources(kernel: dict[str, Any], size: int | None) -> Resources:
    environment = kernel["execution_env"]
    registers, spilled, local, private = (
        whole_number(int(environment.get(key, 0)))
        for key in ("grf_count", "spill_size", "slm_size", "private_size")
    )
    # An older ocloc records only one buffer, which holds both spills and private memory.
    is_known = bool(spilled or private or not kernel.get("per_thread_memory_buffers"))
    return Resources(
        bytes=size,
        registers=registers or None,
        spill_bytes=spilled if is_known else None,
        local_bytes=local,
        private_bytes=spilled + private if is_known else None,
    )
