"""What the installed ocloc says about itself."""

import glob
import os
import re
import struct

from syclink import process
from syclink.formats.files import map_file
from syclink.formats.markers import SPIRV_MAGIC
from syclink.scratch import Scratch, write_file

_LOADER_CACHE = "/etc/ld.so.cache"
_OUTPUT = "output"
# SPIR-V 1.0 with no code: the capabilities Addresses, Linkage and Kernel, and a memory model.
_EMPTY_MODULE = SPIRV_MAGIC + struct.pack(
    "<13I", 0x10000, 0, 1, 0, 0x20011, 4, 0x20011, 5, 0x20011, 6, 0x3000E, 2, 2
)


def loaded_files(ocloc: str, device: str = "tgllp") -> tuple[list[str], list[str]]:
    """The files that ocloc loads to compile SPIR-V, and the paths that decide which those are.

    The first list has its libraries, and the real program where `ocloc` is a wrapper script. The
    second has the loader's cache and the places where it looked in vain. Ask again when a path of
    either list changes or appears, or when LD_LIBRARY_PATH or LD_PRELOAD changes.

    `device` is any value of `-device`. It matters to an ocloc that hands old GPUs to an older one.
    """
    with Scratch() as folder:
        tracing = {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": os.path.join(folder, "trace")}
        _compile_empty_module(ocloc, device, folder, tracing)
        traces = glob.glob(f"{glob.escape(folder)}/trace.*")  # one for each process
        text = "".join(os.fsdecode(map_file(trace)[:]) for trace in traces)
    loaded = re.findall(r"\t(?:calling init|initialize program): (.*/.*)", text)
    found = {_absolute(path) for path in loaded if os.path.isfile(path)}
    tried = {_absolute(path) for path in re.findall(r"\t +trying file=(.+)", text)}
    return sorted(found), [*sorted(tried - found), _LOADER_CACHE]


def _absolute(path: str) -> str:
    """Links and `..` stay, so that a link that is pointed elsewhere shows as a change."""
    return os.path.join(os.getcwd(), path)


def _compile_empty_module(ocloc: str, device: str, folder: str, variables: dict[str, str]) -> str:
    """Compile into `folder`, and return what ocloc printed."""
    module = write_file(folder, "empty.spv", _EMPTY_MODULE)
    command = [ocloc, "-file", module, "-spirv_input", "-device", device, "-output_no_suffix"]
    command += ["-out_dir", folder, "-output", _OUTPUT]
    result = process.capture(command, os.environ | variables)
    return result.check(f"{ocloc} cannot compile for -device {device}").output
