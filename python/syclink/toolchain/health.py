"""Checks the toolchain's backends and lists the devices, for `syclink doctor`."""

import glob
import json
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from syclink import process
from syclink.driver.device_flags import DeviceFlags
from syclink.driver.line import flatten
from syclink.errors import SyclinkError, ToolError
from syclink.formats.files import View
from syclink.formats.objects import bundles
from syclink.resources import machine
from syclink.scratch import Scratch, write_file
from syclink.targets.parse import parse_targets
from syclink.targets.target import AMD_GPU, NVIDIA_GPU, DeviceTarget
from syclink.toolchain.libraries import runtime
from syclink.toolchain.link.device_linker import DeviceLinker
from syclink.toolchain.link.pipeline import UnitKind, pipeline_for
from syclink.toolchain.probe import spelling
from syclink.toolchain.probe.compiler import Compiler
from syclink.toolchain.probe.intel_gpus import OCLOC_ADVICE

_TIMEOUT_SECONDS = 60
# Each row has a family's name, the targets to try, and how to install the backend.
_BACKENDS = (
    ("spir64", "spir64", "reinstall the compiler"),
    ("spir64_x86_64", "spir64_x86_64", "install opencl-aot and Intel's OpenCL CPU runtime"),
    ("intel_gpu_*", "tgllp,bmg_g21", OCLOC_ADVICE),  # an ocloc may lack either GPU
    (
        "nvidia_gpu_*",
        "sm_80",
        "install a CUDA toolkit that this compiler supports, and set CUDA_PATH",
    ),
    ("amd_gpu_*", "gfx90a", "install rocm-device-libs, and set ROCM_PATH"),
)
_SAMPLE = b"""
template <class Name, class Body> [[clang::sycl_kernel]] void kernel(const Body &body) { body(); }
void start(int *cell) { kernel<class Sample>([=] { *cell += 1; }); }
"""
_ADAPTERS = {NVIDIA_GPU: ("CUDA", "NVIDIA"), AMD_GPU: ("HIP", "AMD")}


class Backend(NamedTuple):
    """Whether the toolchain can build one family of targets, and how to install what is missing."""

    targets: str
    found: bool
    problem: str
    fix: str
    runtime_linking_obstacle: str
    adapter_problem: str
    """Why the SYCL runtime could not run this backend's code. It is empty if the runtime could."""
    adapter_fix: str


class Device(NamedTuple):
    """A device that the SYCL runtime lists."""

    id: str
    name: str
    dynamic_link: bool | None
    """Whether the device can link native code at run time, or None if the query failed."""


def backends(compiler: Compiler) -> list[Backend]:
    """Build a kernel for a target of each family."""

    def try_backend(row: tuple[str, str, str]) -> Backend:
        name, spellings, fix = row
        targets, problems = parse_targets(spellings), []
        for target in targets:
            problems.append(_problem_building(compiler, target))
            if not problems[-1]:
                break
        problem = problems[-1] and problems[0]
        obstacle = runtime.Runtime(compiler).linking_obstacle(targets[0])
        adapter = ("", "") if problem else _missing_adapter(compiler, targets[0])
        return Backend(name, not problem, problem, fix if problem else "", obstacle, *adapter)

    with ThreadPoolExecutor(machine.cores()) as pool:
        return list(pool.map(try_backend, _BACKENDS))


def _problem_building(compiler: Compiler, target: DeviceTarget) -> str:
    """Compile and link a small kernel. Return why that failed, or ""."""
    linker = DeviceLinker(compiler, partial(pipeline_for, compiler, DeviceFlags(), False))
    failure = f"a small kernel does not build for {target}"
    try:
        if missing := linker.pipeline(UnitKind(target)).missing_tools:
            return f"no {os.path.basename(missing[0])}"
        with Scratch() as folder:
            source = write_file(folder, "sample.cpp", _SAMPLE)
            flags = [*spelling.target_flags([target]), *spelling.sdk_flags([target], ())]
            command = [compiler.path, "-fsycl", *flatten([*flags, *compiler.old_driver_flags])]
            command += ["-w", "-c", source, "-o", f"{source}.o"]
            process.capture(command, compiler.environment | {"TMPDIR": folder}).check(failure)
            bitcode = bundles.read_object(View.of_file(f"{source}.o")).bundles[0].code.read()
            linker.link(UnitKind(target), bitcode, (), folder, failure)
    except SyclinkError as error:
        first, *rest = str(error).splitlines()
        causes = (line.partition("error: ")[2].partition(";")[0] for line in reversed(rest))
        return next(filter(None, causes), " ".join((first, *rest[-1:])))
    return ""


def _missing_adapter(compiler: Compiler, target: DeviceTarget) -> tuple[str, str]:
    """Return the problem and the fix, if the runtime has no adapter for a target's devices."""
    if target.family not in _ADAPTERS:
        return "", ""
    api, vendor = _ADAPTERS[target.family]
    # The first is Unified Runtime's. The second is the plugin that icpx 2024 loads.
    names = (f"libur_adapter_{api.lower()}.so", f"libpi_{api.lower()}.so")
    folders = [compiler.library_folder]
    for variable in ("LD_LIBRARY_PATH", "UR_ADAPTERS_SEARCH_PATH"):
        folders += filter(None, re.split("[:,]", os.environ.get(variable, "")))
    files = [file for folder in folders for file in glob.glob(f"{glob.escape(folder)}/lib*.so*")]
    files += os.environ.get("UR_ADAPTERS_FORCE_LOAD", "").split(",")
    if any(os.path.basename(file).startswith(names) and os.path.isfile(file) for file in files):
        return "", ""
    return (
        f"the SYCL runtime has no {api} adapter ({names[0]}), so it sees no {vendor} GPU",
        f"install Codeplay's oneAPI plugin for {vendor} GPUs if there is one for this release, or "
        f"build unified-runtime from github.com/intel/llvm with -DUR_BUILD_ADAPTER_{api}=ON; "
        f"the adapter belongs in {compiler.library_folder}",
    )


def _output_of(command: list[str]) -> str:
    """Return a command's output, or "" if it fails or hangs, as it may in a GPU driver."""
    try:
        return process.capture(command, seconds=_TIMEOUT_SECONDS).check("").output
    except ToolError:
        return ""


def dynamic_link_support(loader: str) -> dict[str, bool] | None:
    """Ask a Unified Runtime loader which devices can link native code. Return None on failure."""
    script = os.path.join(os.path.dirname(__file__), "probe", "dynamic_link_query.py")
    lines = _output_of([sys.executable, "-I", script, loader]).splitlines()
    answer: dict[str, bool] | None = json.loads(lines[-1]) if lines else None
    return answer


def devices(compiler: Compiler) -> list[Device]:
    """List the devices that the SYCL runtime sees."""
    folders = (os.path.dirname(os.path.realpath(compiler.path)), *os.get_exec_path())
    lister = process.find_program("sycl-ls", folders)
    listing = _output_of([lister]) if lister else ""
    listed = re.findall(r"^\[[^]]*\]\[([^]]*)\] *(.*)", listing, re.M)
    if not runtime.Runtime(compiler).has_dynamic_link():
        return [Device(name, text, False) for name, text in listed]
    loader = os.path.join(compiler.library_folder, runtime.UNIFIED_RUNTIME_LOADER)
    answers = dynamic_link_support(loader) or {}
    return [Device(name, text, answers.get(name)) for name, text in listed]
