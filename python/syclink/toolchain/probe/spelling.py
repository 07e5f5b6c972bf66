"""Translates device targets into flags for the compiler in use."""

import glob
import os
import re
from collections.abc import Sequence

from syclink.driver.device_flags import BACKEND, TargetFlag
from syclink.driver.line import SYCL, Argument, flatten
from syclink.errors import ToolError, UsageError
from syclink.linkline import response
from syclink.targets import tables
from syclink.targets.compat import intel_members
from syclink.targets.parse import parse_recorded
from syclink.targets.target import AMD_GPU, INTEL_GPU, NVIDIA_GPU, SPIR64_GEN, DeviceTarget, names
from syclink.toolchain.probe.compiler import Compiler
from syclink.toolchain.probe.dry_run import DryRun

QUIET_IF_UNUSED = ("-Wno-unused-command-line-argument",)

# For these GPUs the driver only records -Xsycl-target-backend in the image. Their machine code
# comes from ptxas and lld, so backend options must go through these flags instead.
_BACKEND_FLAGS = {NVIDIA_GPU: "-Xcuda-ptxas", AMD_GPU: "-Xoffload-linker"}
# The runtime of 2025.3 does not know this GPU's current stepping, and so passes over its own image.
_UNRECOGNISED = frozenset([DeviceTarget(INTEL_GPU, "wcl")])
_CUDA_VARIABLES = ("CUDA_PATH", "CUDA_HOME", "CUDA_ROOT", "CUDAToolkit_ROOT")
_ROCM_LIBRARY_VARIABLES = ("HIP_DEVICE_LIB_PATH", "DEVICE_LIB_PATH")
_ROCM_VARIABLES = ("ROCM_PATH", "ROCM_HOME", "ROCM_ROOT", "HIP_PATH")
_ROCM_LAYOUTS = ("amdgcn/bitcode", "lib/amdgcn/bitcode", "lib/llvm/lib/clang/*/lib/amdgcn/bitcode")


def _has_alias(target: DeviceTarget) -> bool:
    return not target.features and target.arch in (*tables.NVIDIA_ARCHS, *tables.AMD_ARCHS)


def _name(target: DeviceTarget, aliases: bool) -> str:
    by_triple = target.family in (NVIDIA_GPU, AMD_GPU) and not (aliases and _has_alias(target))
    return target.triple if by_triple else str(target)


def target_flags(
    targets: Sequence[DeviceTarget], options: Sequence[TargetFlag] = (), aliases: bool = False
) -> list[Argument]:
    """Return the flags that name these targets and give each its options.

    AMD targets go last: the driver hands their options to any Intel target named after them.
    """
    ordered = sorted(
        targets, key=lambda target: (target.family == AMD_GPU, target.registration_order)
    )
    spelt = {target: _name(target, aliases) for target in ordered}
    flags: list[Argument] = [(f"-fsycl-targets={','.join(dict.fromkeys(spelt.values()))}",)]
    for target, name in spelt.items():
        if target.arch and name == target.triple:
            flags.append((f"{BACKEND}={name}", f"--offload-arch={target.processor}"))
        for option in (option for option in options if option.applies_to(target)):
            if option.is_ours and target.family in _BACKEND_FLAGS:
                flags += [(_BACKEND_FLAGS[target.family], w) for w in response.split(option.value)]
            else:
                flags.append((f"{option.flag}={name}", option.value))
    return flags


def compiled_for(compiler: Compiler, targets: Sequence[DeviceTarget]) -> list[DeviceTarget]:
    """Return the targets to give the driver. An Intel family is compiled as each of its GPUs."""
    unnamed = without_alias(compiler, targets)
    gpus = (gpu for target in targets for gpu in intel_members(target))
    return list(dict.fromkeys(SPIR64_GEN if gpu in unnamed else gpu for gpu in gpus))


def without_alias(compiler: Compiler, targets: Sequence[DeviceTarget]) -> list[DeviceTarget]:
    """List the Intel GPUs among these targets that can be reached only as spir64_gen."""
    gpus = sorted({gpu for t in targets if t.family == INTEL_GPU for gpu in intel_members(t)})

    def are_known(some: Sequence[DeviceTarget]) -> bool:
        try:
            compiler.dry_run([SYCL, *target_flags(some), ("-c",)], "", source=True)
        except ToolError:
            return False
        return _UNRECOGNISED.isdisjoint(some)

    def find() -> tuple[list[str], list[str]]:
        return [] if are_known(gpus) else [gpu.arch for gpu in gpus if not are_known([gpu])], []

    archs = compiler.remember(["GPUs without a name", *map(str, gpus)], find) if gpus else []
    return [DeviceTarget(INTEL_GPU, arch) for arch in archs]


def check_backend_options(run: DryRun, target: DeviceTarget, options: Sequence[TargetFlag]) -> None:
    """Raise if a --backend-options value for NVIDIA or AMD would reach none of the tools."""
    passed = {word for command in run.commands for word in command}
    for option in options:
        is_rerouted = option.is_ours and target.family in _BACKEND_FLAGS
        if is_rerouted and not passed.issuperset(response.split(option.value)):
            raise UsageError(f"{option} cannot reach the backend with {run.producer}; leave it out")


def _folders(variables: Sequence[str]) -> list[str]:
    values = (os.environ.get(variable, "").strip() for variable in variables)
    return [os.path.abspath(value) for value in values if os.path.isdir(value)]


def sdk_tool_folders() -> list[str]:
    """List the folders in which the CUDA and ROCm of the usual variables keep their programs."""
    roots = _folders((*_CUDA_VARIABLES, *_ROCM_VARIABLES))
    return [f"{root}/{folder}" for root in roots for folder in ("bin", "llvm/bin")]


def sdk_flags(targets: Sequence[DeviceTarget], given: Sequence[Argument]) -> list[Argument]:
    """Return flags that locate CUDA and ROCm by the usual variables, unless `given` has them."""
    families = {target.family for target in targets}
    words = flatten(given)
    flags: list[Argument] = []
    if NVIDIA_GPU in families and not any(word.startswith("--cuda-path") for word in words):
        flags += [(f"--cuda-path={folder}",) for folder in _folders(_CUDA_VARIABLES)[:1]]
    if AMD_GPU in families and not any(word.startswith("--rocm-") for word in words):
        patterns = [glob.escape(folder) for folder in _folders(_ROCM_LIBRARY_VARIABLES)]
        for root in _folders(_ROCM_VARIABLES):
            patterns += [f"{glob.escape(root)}/{layout}" for layout in _ROCM_LAYOUTS]
        found = [path for pattern in patterns for path in sorted(glob.glob(f"{pattern}/ocml.bc"))]
        flags += [(f"--rocm-device-lib-path={os.path.dirname(path)}",) for path in found[:1]]
    return flags


def bundle_ids(run: DryRun) -> list[str]:
    """List the SYCL bundle IDs that the driver would write, or look for, in an object."""
    for command in run.commands:
        for word in command:
            if word.startswith("-targets=") and "host-" in word:
                return re.findall(r"sycl-[^,]+", word)
    return []


def bundled_output(run: DryRun, command: list[str]) -> tuple[str, str]:
    """Return the image object that one of a compile's commands writes, and its bundle ID.

    Both are empty if the bundler takes no such object from the command.
    """
    inputs = (word.removeprefix("-input=") for word in run.commands[-1] if word[:7] == "-input=")
    for bundle_id, path in zip(bundle_ids(run), inputs, strict=False):
        if path in command and "_image-" in bundle_id:
            return path, bundle_id.replace("_image-", "-", 1)
    return "", ""


def compile_flags(
    compiler: Compiler, targets: Sequence[DeviceTarget], given: Sequence[Argument]
) -> list[Argument]:
    """Return flags to compile for these targets, checked to give one bundle for each."""
    sdk, targets = sdk_flags(targets, given), compiled_for(compiler, targets)

    def find() -> tuple[list[Argument], list[str]]:
        failure = f"{compiler.path} cannot compile for {names(targets)}; see `syclink doctor`"
        for aliases in (True, False):  # an older compiler lacks the newer aliases
            flags = [SYCL, *target_flags(targets, aliases=aliases), *sdk]
            try:
                run = compiler.dry_run([*flags, *given, ("-c",)], failure, True, source=True)
                break
            except ToolError:
                if not aliases:
                    raise
        written = [parse_recorded(bundle_id) for bundle_id in bundle_ids(run)]
        if written and sorted(map(str, written)) != sorted(map(str, targets)):
            raise UsageError(
                f"{compiler.producer} cannot compile for {names(targets)} in one build; name one "
                "NVIDIA and one AMD architecture at most, or use icpx 2025.3 or later"
            )
        return flags, []

    question = ["compile flags", *map(str, targets), *flatten([*given, *sdk])]
    return [tuple(flag) for flag in compiler.remember(question, find)]


def with_default_architecture(compiler: Compiler, target: DeviceTarget) -> DeviceTarget:
    """Complete a bare triple with the compiler's default architecture."""
    if not target.is_bare:
        return target
    if target.family == AMD_GPU:
        raise UsageError(f"{target} has no default architecture; name one, as in amd_gpu_gfx90a")
    flags = [SYCL, (f"-fsycl-targets={target}",), ("-nocudalib",), ("-c",)]
    run = compiler.dry_run(flags, f"{compiler.path} cannot compile for {target}", source=True)
    return next(filter(None, map(parse_recorded, bundle_ids(run))), target)
