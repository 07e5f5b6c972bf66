"""Finds the files that determine a pipeline's output, and the paths where they are looked up."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from syclink import process
from syclink.driver.line import Argument
from syclink.formats.files import read_text
from syclink.toolchain.libraries.library_paths import libraries_of
from syclink.toolchain.probe.compiler import Compiler
from syclink.toolchain.probe.dry_run import DryRun, tool_commands
from syclink.toolchain.probe.intel_gpus import ocloc_files


class ToolFiles(NamedTuple):
    """The files that a pipeline reads, other than the unit's code."""

    read: list[str]
    watched: list[str]
    """Search paths where a new or changed file could override one of the files in `read`."""
    missing_tools: list[str]


def tool_files(compiler: Compiler, run: DryRun, flags: Sequence[Argument]) -> ToolFiles:
    """Find the tools, libraries and configuration of a dry run that had these flags."""
    commands = list(tool_commands(run))
    tools = {command[0]: process.find_program(command[0]) for command in commands}
    read = [*compiler.own_files(), *run.configuration, *filter(None, tools.values())]
    read += [*libraries_of(run), *_embedded_libraries(run), *_preloaded()]
    watched = [*tools, *compiler.search_paths(tools, flags)]
    for command in commands:
        if (path := tools[command[0]]) is None:
            continue
        if path.endswith("ocloc"):
            devices = [value for option, value in pairwise(command) if option == "-device"]
            loaded, paths = ocloc_files(compiler, path, devices[-1] if devices else "tgllp")
        else:
            loaded, paths = _cpu_driver(compiler) if path.endswith("opencl-aot") else ([], [])
        read += loaded
        watched += paths
    missing = [name for name, path in tools.items() if path is None]
    return ToolFiles(list(dict.fromkeys(read)), watched, missing)


def _embedded_libraries(run: DryRun) -> Iterator[str]:
    """Yield the device libraries that sycl-post-link opens itself and adds as images."""
    for word in (word for command in run.commands for word in command):
        option, _, folder = word.partition("=")
        if option == "--device-lib-dir":
            yield from sorted(glob.glob(f"{glob.escape(folder)}/*bfloat16*.bc"))


def _library_candidates(name: str) -> list[str]:
    """List the paths at which LD_LIBRARY_PATH makes the dynamic loader look for a library."""
    folders = filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":"))
    return [name] if os.sep in name else [os.path.join(folder, name) for folder in folders]


def _preloaded() -> list[str]:
    names = re.findall(r"[^ :]+", os.environ.get("LD_PRELOAD", ""))
    return [path for name in names for path in _library_candidates(name)]


def _cpu_driver(compiler: Compiler) -> tuple[list[str], list[str]]:
    """Return the files of the OpenCL driver that compiles for opencl-aot, and paths to watch."""
    libraries = compiler.library_folder
    names = [f"{libraries}/libintelocl.so", f"{libraries}/intel-ocl-cpu/libintelocl.so"]
    names += ["libintelocl.so", *os.environ.get("OCL_ICD_FILENAMES", "").split(":")]
    vendors = os.environ.get("OCL_ICD_VENDORS") or "/etc/OpenCL/vendors"
    registrations = sorted(glob.glob(f"{glob.escape(vendors)}/*.icd"))
    names += [read_text(path).strip() for path in filter(os.path.isfile, registrations)]
    paths = [path for name in names if "intelocl" in name for path in _library_candidates(name)]
    files = []
    for path in filter(os.path.isfile, paths):
        folder = os.path.dirname(path)
        builtins = sorted(glob.glob(f"{glob.escape(folder)}/*.rtl"))
        files += [path, os.path.join(folder, "cl.cfg"), *builtins]
    return files, [vendors, *registrations, *paths]
