"""Resolves the device target `native`: the GPUs that the SYCL runtime lists on this machine."""

import os
import re
from functools import cached_property

from syclink import patterns, process
from syclink.driver.discovery import find_compiler, has_compiler
from syclink.errors import ToolError, print_notes
from syclink.formats.files import read_text, write_text
from syclink.targets.parse import parse_recorded
from syclink.targets.target import CPU, DeviceTarget

_NATIVE = patterns.deferred(r"""(?<![^,;\s])["']?native["']?(?![^,;\s])""", re.IGNORECASE)
_FIELD = patterns.deferred(r"^\s+(Type|Name|Architecture)\s*: (.*?)\s*$", re.MULTILINE)
_SECONDS = 120
_ADVICE = "name the device targets instead"


class Native:
    """Asks `sycl-ls` when first needed, unless the file `record` holds an earlier answer."""

    def __init__(self, compiler: str = "", driver: str = "", record: str = "") -> None:
        self._hints, self._record = (compiler, driver), record

    def expand(self, targets: str) -> str:
        """Replace `native` in a list of targets."""
        return _NATIVE.sub(lambda _: self._names, targets)

    @cached_property
    def _names(self) -> str:
        if os.path.isfile(self._record):
            return read_text(self._record).strip()
        listing = process.capture([self._lister(), "--verbose"], seconds=_SECONDS)
        found = targets_in(listing.check("cannot resolve the target native: sycl-ls failed").output)
        chosen = ", ".join(f"{target} ({name})" for target, name in found.items())
        print_notes([f"the target native is {chosen}"])
        names = ",".join(map(str, found))
        if self._record:
            write_text(self._record, f"{names}\n")
        return names

    def _lister(self) -> str:
        path = process.find_program("sycl-ls")
        if not path and has_compiler(*self._hints):
            path = process.find_program("sycl-ls", [os.path.dirname(find_compiler(*self._hints))])
        if not path:
            raise ToolError(f"cannot resolve the target native: no sycl-ls on PATH; {_ADVICE}")
        return path


def targets_in(listing: str) -> dict[DeviceTarget, str]:
    """Map the target of each GPU that `sycl-ls --verbose` lists, or else the CPU, to its name."""
    texts = re.split(r"^(?= +Type +:)", listing, flags=re.MULTILINE)[1:]
    devices = [dict(reversed(_FIELD.findall(text))) for text in texts]  # a later Name: a platform's
    found = {}
    for gpu in (each for each in devices if each.get("Type") == "gpu"):
        target = parse_recorded(gpu.get("Architecture", ""))
        if not target or not target.arch:
            problem = f"the SYCL runtime does not know the architecture of {gpu.get('Name')}"
            raise ToolError(f"cannot resolve the target native: {problem}; {_ADVICE}")
        found[target] = gpu.get("Name", "")
    if not found and not any(each.get("Type") == "cpu" for each in devices):
        raise ToolError(
            "cannot resolve the target native: sycl-ls lists no device; install a device's "
            f"driver, check ONEAPI_DEVICE_SELECTOR, or {_ADVICE}"
        )
    return dict(sorted(found.items())) or {CPU: "no GPU is listed"}
