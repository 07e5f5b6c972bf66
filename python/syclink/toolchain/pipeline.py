"""Finds out how the compiler links one target: with which flags, tools and libraries."""

import glob
import os
from collections.abc import Iterator
from typing import NamedTuple

from syclink import process
from syclink.cache.keys import file_digest, key_of
from syclink.errors import ToolError
from syclink.targets.target import CPU, INTEL_GPU, SPIR64_GEN, DeviceTarget
from syclink.toolchain import spelling
from syclink.toolchain.device_flags import BACKEND, DeviceFlags, TargetFlag
from syclink.toolchain.driver_line import Argument, flatten
from syclink.toolchain.probe import TEMPORARY, DryRun, Probe, environment_with

IMAGE_DEPENDENCIES = "-fsycl-allow-device-image-dependencies"

# What the backends read for themselves, which no command line shows.
_BACKEND_VARIABLES = (
    "CL_CONFIG_",
    "DPCPP_CPU_",
    "VOLCANO_",
    "IGC_",
    "NEOReadDebugKeys",
    "OverrideDefaultFP64Settings",
    "PTXAS_",
    "AMD_COMGR_",
    "COMPRESSED_BUNDLE_FORMAT_VERSION",
    "OFFLOAD_BUNDLER_",
    "SOURCE_DATE_EPOCH",
    "SYCL_TRANSLATOR_",
)
_FOLDER_DEPENDENT = ("-fdebug-compilation-dir", "-fcoverage-compilation-dir", "-main-file-name")


class Pipeline(NamedTuple):
    """The compiler's own device link for one target."""

    flags: list[str]
    bundle_id: str
    libraries: list[str]
    """The device libraries that it links against."""
    missing_tools: list[str]
    identity: str
    """A digest of all that decides the result, the unit's code aside."""


def pipeline_for(
    probe: Probe, target: DeviceTarget, flags: DeviceFlags, forgiving: bool
) -> Pipeline:
    """Ask the driver how it links a target. If `forgiving`, flags that it refuses are dropped."""
    options = flags.for_target(target)
    if target == SPIR64_GEN and not flags.gen_devices:
        gpus = [named.arch for named in flags.targets if named.family == INTEL_GPU]
        options += [TargetFlag(BACKEND, target, f"-device {','.join(gpus)}")] if gpus else []
    arguments: list[Argument] = [
        *[(flag,) for flag in ("-fsycl", "-fsycl-link", "-fPIC")],
        spelling.QUIET_IF_UNUSED,
        *spelling.target_flags([target], options),
        *spelling.sdk_flags([target], flags.common),
        *flags.common,
    ]

    def find() -> tuple[Pipeline, list[str]]:
        failure = f"{probe.path} cannot link for {target}; see `syclink doctor`"
        run = probe.dry_run(arguments, failure, forgiving)
        bundle_ids = spelling.bundle_ids(run)
        if not bundle_ids:
            raise ToolError(f"{failure}: its driver would unbundle nothing")
        tools = {name: process.find_program(name) for name in _tools(run)}
        files = list(dict.fromkeys(_files(run, probe, target, tools)))
        words = (w for c in run.commands for w in c if not w.startswith(_FOLDER_DEPENDENT))
        pipeline = Pipeline(
            flags=flatten([a for a in arguments if a[0] not in run.dropped]),
            bundle_id=bundle_ids[0],
            libraries=list(dict.fromkeys(_libraries(run, probe))),
            missing_tools=[name for name, path in tools.items() if path is None],
            identity=key_of(run.producer, *words, *map(file_digest, files)),
        )
        return pipeline, files + [_would_be_at(name) for name in pipeline.missing_tools]

    words = flatten(arguments)
    relative = any("/" in word and "=/" not in word and word[0] != "/" for word in words)
    question = ["pipeline", *words, str(forgiving), os.getcwd() if relative else ""]
    pipeline = Pipeline(*probe.remember(question, find))
    machine = [_processor_features()] if target == CPU else []
    variables = environment_with(_BACKEND_VARIABLES)
    identity = key_of(pipeline.identity, *pipeline.flags, *variables, *machine)
    return pipeline._replace(identity=identity)


def unit_flags(target: DeviceTarget, split: str, imports: bool, exports: bool) -> list[str]:
    """Return the flags for what the plan decided about one unit."""
    flags = [] if split == "auto" else [f"-fsycl-device-code-split={split}"]
    if imports or exports:
        flags.append(IMAGE_DEPENDENCIES)
    if exports and (target == SPIR64_GEN or target.family == INTEL_GPU):
        flags.append("-ftarget-export-symbols")
    return flags


def _would_be_at(tool: str) -> str:
    return tool if os.sep in tool else os.path.join("/usr/bin", tool)


def _tools(run: DryRun) -> Iterator[str]:
    """Yield the programs that the driver would run."""
    for command in run.commands:
        yield command[0]
        if "--" in command[:-1]:  # llvm-foreach runs what follows
            yield command[command.index("--") + 1]


def _libraries(run: DryRun, probe: Probe) -> Iterator[str]:
    """Yield the device libraries that the driver would link."""
    for word in (word for command in run.commands for word in command):
        path = word.removeprefix("-input=")
        if path.endswith((".bc", ".o")) and TEMPORARY not in path:
            # Under -### the driver names the first place where it would look, not the right one.
            elsewhere = os.path.join(probe.library_folder, "clc", os.path.basename(path))
            yield from [found for found in (path, elsewhere) if os.path.isfile(found)][:1]


def _files(
    run: DryRun, probe: Probe, target: DeviceTarget, tools: dict[str, str | None]
) -> Iterator[str]:
    """Yield every file whose content decides what the pipeline makes."""
    yield from probe.own_files()
    yield from run.configuration
    yield from filter(None, tools.values())
    yield from _libraries(run, probe)
    if target == CPU:
        yield from _opencl_drivers(probe)
    for path in filter(None, tools.values()):
        if os.path.basename(path) == "ocloc":  # a stub in front of two libraries
            prefix = glob.escape(os.path.dirname(os.path.dirname(os.path.realpath(path))))
            for pattern in ("lib*/libocloc.so", "lib*/libigc.so*"):
                yield from sorted(glob.glob(f"{prefix}/{pattern}"))
                yield from sorted(glob.glob(f"{prefix}/lib/*/{os.path.basename(pattern)}"))


def _opencl_drivers(probe: Probe) -> Iterator[str]:
    """Yield the files of the CPU device's OpenCL driver, which compiles for opencl-aot."""
    libraries = probe.library_folder
    drivers = [f"{libraries}/libintelocl.so", f"{libraries}/intel-ocl-cpu/libintelocl.so"]
    drivers += os.environ.get("OCL_ICD_FILENAMES", "").split(":")
    vendors = os.environ.get("OCL_ICD_VENDORS") or "/etc/OpenCL/vendors"
    for registration in sorted(glob.glob(f"{glob.escape(vendors)}/*.icd")):
        with open(registration, "rb") as file:
            drivers.append(os.fsdecode(file.read()).strip())
    for path in filter(os.path.isfile, drivers):
        if "intelocl" in path:
            yield from (path, os.path.join(os.path.dirname(path), "cl.cfg"))


def _processor_features() -> str:
    """Return this processor's features, for which opencl-aot compiles unless told otherwise."""
    with open("/proc/cpuinfo") as file:
        return next((line for line in file if line.startswith("flags")), "")
