"""Asks the installed ocloc which GPUs it builds for, and which files it loads."""

import glob
import os
import re
import struct

from syclink import process
from syclink.formats.files import View, read_text
from syclink.formats.objects import archive
from syclink.formats.objects.markers import SPIRV_MAGIC
from syclink.scratch import Scratch, write_file
from syclink.targets.intel_devices import parse_intel_devices, split_list
from syclink.targets.parse import parse_intel_device
from syclink.targets.tables import INTEL_GPU_NAMES
from syclink.targets.target import DeviceTarget

_LOADER_CACHE = "/etc/ld.so.cache"
_OUTPUT = "output"
# SPIR-V 1.0 with no code: the capabilities Addresses, Linkage and Kernel, and a memory model.
_EMPTY_MODULE = SPIRV_MAGIC + struct.pack(
    "<13I", 0x10000, 0, 1, 0, 0x20011, 4, 0x20011, 5, 0x20011, 6, 0x3000E, 2, 2
)


def devices_named(ocloc: str, text: str) -> tuple[DeviceTarget, ...]:
    """List the GPUs that this ocloc builds for, given `-device text`. Raises if it refuses one.

    ocloc is asked about each item of the list, except for plain names that are in Syclink's tables.
    """
    names = []
    for item in split_list(text):
        is_known = parse_intel_device(item).arch in INTEL_GPU_NAMES
        names += [item] if is_known else _versions(ocloc, item)
    return parse_intel_devices(",".join(names))


def _versions(ocloc: str, item: str) -> list[str]:
    """List an item's GPUs by compiling, since `ocloc ids` takes neither ranges nor PCI IDs."""
    with Scratch() as folder:
        result = _compile_empty_module(ocloc, item, folder, {})
        printed = result.check(f"{ocloc} cannot compile for -device {item}").output
        for path in glob.glob(f"{glob.escape(folder)}/{_OUTPUT}*"):
            if (output := View.of_file(path)).startswith(archive.MAGICS):
                members = (name for name, _ in archive.members(output))
                return [name.removeprefix("64.") for name in members if name.startswith("64.")]
    detected = re.search(r"device id: (\S+)", printed)
    name = detected[1] if detected else item
    listing = process.capture([ocloc, "ids", name]).output
    return re.findall(r"^[0-9]+\.[0-9]+\.[0-9]+$", listing, re.MULTILINE) or [name]


def loaded_files(ocloc: str, device: str = "tgllp") -> tuple[list[str], list[str]]:
    """List the files that ocloc loads to compile SPIR-V, and the paths that decide which.

    The first list has its libraries, and the real program if `ocloc` is a wrapper script. The
    second has the loader's cache and the paths that the loader tried without success. The answer is
    stale when a path of either list changes or appears, or when LD_LIBRARY_PATH or LD_PRELOAD
    changes.

    `device` is any value of `-device`. It matters when ocloc delegates old GPUs to an older ocloc.
    If ocloc fails, the lists hold what it had loaded by then, and the link will report the error.
    """
    with Scratch() as folder:
        tracing = {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": os.path.join(folder, "trace")}
        _compile_empty_module(ocloc, device, folder, tracing)
        traces = glob.glob(f"{glob.escape(folder)}/trace.*")  # one for each process
        text = "".join(map(read_text, traces))
    loaded = re.findall(r"\t(?:calling init|initialize program): (.*/.*)", text)
    found = {_absolute(path) for path in loaded if os.path.isfile(path)}
    tried = {_absolute(path) for path in re.findall(r"\t +trying file=(.+)", text)}
    return sorted(found), [*sorted(tried - found), _LOADER_CACHE]


def _absolute(path: str) -> str:
    """Make a path absolute, keeping symbolic links so that retargeting one shows as a change."""
    return os.path.join(os.getcwd(), path)


def _compile_empty_module(
    ocloc: str, device: str, folder: str, variables: dict[str, str]
) -> process.Result:
    """Compile a module with no code into `folder`."""
    module = write_file(folder, "empty.spv", _EMPTY_MODULE)
    command = [ocloc, "-file", module, "-spirv_input", "-device", device, "-output_no_suffix"]
    command += ["-out_dir", folder, "-output", _OUTPUT]
    return process.capture(command, os.environ | variables)
