"""What `syclink doctor` finds out: backends, and devices."""

import json
import os
import re
import shutil
import subprocess
import sys
from typing import NamedTuple

from syclink.errors import ToolError
from syclink.linkline.device_flags import sort_flags
from syclink.targets.target import AMD_GPU, CPU, INTEL_GPU, NVIDIA_GPU, SPIR64, DeviceTarget
from syclink.toolchain import runtime
from syclink.toolchain.compiler import Compiler
from syclink.toolchain.pipeline import pipeline_for

_PATIENCE_SECONDS = 60
# A name, a target that stands for it, and how to get it.
_BACKENDS = (
    ("spir64", SPIR64, "reinstall the compiler"),
    ("spir64_x86_64", CPU, "install opencl-aot and Intel's OpenCL CPU runtime"),
    (
        "intel_gpu_*",
        DeviceTarget(INTEL_GPU, "tgllp"),
        "install ocloc (the package intel-ocloc or intel-opencl-icd)",
    ),
    (
        "nvidia_gpu_*",
        DeviceTarget(NVIDIA_GPU, "sm_80"),
        "install a CUDA toolkit that this compiler supports, and set CUDA_PATH",
    ),
    ("amd_gpu_*", DeviceTarget(AMD_GPU, "gfx90a"), "install rocm-device-libs, and set ROCM_PATH"),
)


class Backend(NamedTuple):
    targets: str
    found: bool
    problem: str
    fix: str
    runtime_linking_obstacle: str


class Device(NamedTuple):
    id: str
    name: str
    dynamic_link: bool | None
    """None if the question could not be put."""


def backends(compiler: Compiler) -> list[Backend]:
    found = []
    for name, target, fix in _BACKENDS:
        try:
            missing = pipeline_for(compiler, target, sort_flags([], (), []), False).missing_tools
            problem = f"no {os.path.basename(missing[0])}" if missing else ""
        except ToolError as error:
            problem = str(error).splitlines()[-1].partition("error: ")[2].partition(";")[0] or str(
                error
            )
        obstacle = runtime.linking_obstacle(compiler, target)
        found.append(Backend(name, not problem, problem, fix if problem else "", obstacle))
    return found


def _output_of(command: list[str]) -> str:
    try:
        result = subprocess.run(command, capture_output=True, timeout=_PATIENCE_SECONDS, check=True)
    except (OSError, subprocess.SubprocessError):
        return ""
    return os.fsdecode(result.stdout)


def dynamic_link_support(loader: str) -> dict[str, bool] | None:
    script = os.path.join(os.path.dirname(__file__), "dynamic_link_query.py")
    lines = _output_of([sys.executable, "-I", script, loader]).splitlines()
    answer: dict[str, bool] | None = json.loads(lines[-1]) if lines else None
    return answer


def devices(compiler: Compiler) -> list[Device]:
    folders = (os.path.dirname(os.path.realpath(compiler.path)), *os.get_exec_path())
    lister = shutil.which("sycl-ls", path=os.pathsep.join(folders))
    listed = re.findall(
        r"^\[[^]]*\]\[([^]]*)\] *(.*)", _output_of([lister]) if lister else "", re.M
    )
    if not runtime.has_dynamic_link(compiler):
        return [Device(name, text, False) for name, text in listed]
    loader = os.path.join(compiler.library_folder, runtime.UNIFIED_RUNTIME_LOADER)
    answers = dynamic_link_support(loader) or {}
    return [Device(name, text, answers.get(name)) for name, text in listed]
