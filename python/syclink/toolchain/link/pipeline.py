"""Finds out how the compiler links one target: with which flags, tools and libraries."""

import json
import os
from typing import NamedTuple

from syclink.cache.keys import file_digest, file_stamp, key_of
from syclink.driver.device_flags import DeviceFlags
from syclink.driver.line import Argument, flatten
from syclink.errors import ToolError
from syclink.targets.target import CPU, DeviceTarget
from syclink.toolchain.identity.ingredients import (
    CONTENT,
    WORDS,
    Ingredients,
    ingredients_of,
    option_words,
)
from syclink.toolchain.identity.named_files import files_named_by
from syclink.toolchain.identity.tool_files import tool_files
from syclink.toolchain.libraries.library_paths import libraries_of, with_real_libraries
from syclink.toolchain.libraries.runtime import IMAGE_DEPENDENCIES
from syclink.toolchain.link import fatbinary
from syclink.toolchain.link.steps import Steps, recognise
from syclink.toolchain.probe import processor, spelling
from syclink.toolchain.probe.compiler import Compiler, environment_with
from syclink.toolchain.probe.dry_run import DryRun, tool_commands

# Prefixes of the environment variables that the backends read. No command line shows them.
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
# The driver gives ocloc a name for Arrow Lake H that a current ocloc no longer knows.
_GPU_NAMES = {"xe_lpgplus_b0": "12.74.4"}
_COMPRESS, _LEVEL, _PIECE_LEVEL = "-offload-compress", "-offload-compression-level=", "19"


class UnitKind(NamedTuple):
    """The properties of a planned unit that affect the flags of its device link."""

    target: DeviceTarget
    split: str = "auto"
    has_imports: bool = False
    """Whether it leaves functions for the SYCL runtime to link."""
    has_exports: bool = False
    backend_options: tuple[str, ...] = ()
    """Those that its kernels were compiled with, each as TARGET=OPTIONS."""
    is_piece: bool = False
    """Whether it is one of the pieces that a source was cut into."""
    is_cpu_only: bool = False
    """Whether it is SPIR-V that only the CPU device is given, since GPUs get other images."""


class Pipeline(NamedTuple):
    """The compiler's own device link for one target."""

    flags: list[str]
    bundle_id: str
    libraries: list[str]
    """The device libraries that units are linked against."""
    missing_tools: list[str]
    ingredients: Ingredients
    """Everything but the unit's code that determines the result."""
    identity: str
    """The digest of `ingredients`."""
    steps: Steps | None
    """The commands to run, or None if they were not recognised and the driver must run the link."""
    warnings: str
    """The driver's warnings about its flags."""
    fatbinary: str
    """The path of fatbinary if the driver would pass it options that newer toolkits refuse."""
    is_for_this_processor: bool
    """Whether its backend compiles for the machine that it runs on."""
    options: list[str]
    """The words of `flags` and of the driver's configuration that may name files."""
    named_files: dict[str, str]
    """Maps each file that `options` name to its file stamp, taken before it was hashed."""


def pipeline_for(
    compiler: Compiler, flags: DeviceFlags, drop_unknown: bool, unit: UnitKind
) -> Pipeline:
    """Ask the driver how it links a unit. With `drop_unknown`, omit flags that are for g++."""
    target, flags = unit.target, flags.with_options(unit.backend_options)
    options = flags.for_backend_of(target, unit.is_cpu_only)
    arguments: list[Argument] = [
        *[(flag,) for flag in ("-fsycl", "-fsycl-link", "-fPIC")],
        spelling.QUIET_IF_UNUSED,
        *spelling.target_flags([target], options),
        *spelling.sdk_flags([target], flags.common),
        *flags.common_for(target, unit.is_cpu_only),
        *[(flag,) for flag in _unit_flags(unit)],
    ]

    def find() -> tuple[Pipeline, list[str]]:
        failure = f"{compiler.path} cannot link for {target}; see `syclink doctor`"
        run = compiler.dry_run(arguments, failure, drop_unknown)
        run = with_real_libraries(run, compiler.library_folder)
        spelling.check_backend_options(run, target, options)
        bundle_ids = spelling.bundle_ids(run)
        if not bundle_ids:
            raise ToolError(f"{failure}: its driver would unbundle nothing")
        kept = [argument for argument in arguments if argument[0] not in run.dropped]
        pipeline, files = _of_run(compiler, target, run, kept)
        return pipeline._replace(bundle_id=bundle_ids[0]), files

    words = flatten(arguments)
    relative = any("/" in w and "=/" not in w and not w.startswith(("/", "-B/")) for w in words)
    question = ["pipeline", *words, str(drop_unknown), os.getcwd() if relative else ""]
    return _with_identity(Pipeline(*compiler.remember(question, find)))


def pipeline_in_compile(
    compiler: Compiler, target: DeviceTarget, run: DryRun, bitcode: str
) -> Pipeline:
    """Describe the device link that a compile with -fno-sycl-rdc does. `run` has only its steps."""
    words = [word for command in run.commands for word in command]

    def find() -> tuple[Pipeline, list[str]]:
        pipeline, files = _of_run(compiler, target, run, [], bitcode)
        steps = pipeline.steps
        options = [w for c in (steps.split, *steps.backend) for w in c[1:]] if steps else []
        return pipeline._replace(options=options), files

    return _with_identity(Pipeline(*compiler.remember(["pipeline", bitcode, *words], find)))


def for_pieces(pipeline: Pipeline, unit: UnitKind) -> Pipeline:
    """Raise the compression level for pieces, since code that they share is stored in each."""
    if not unit.is_piece or not pipeline.steps:
        return pipeline
    wrapper, *rest = pipeline.steps.wrap
    if _COMPRESS not in wrapper or any(word.startswith(_LEVEL) for word in wrapper):
        return pipeline
    return pipeline._replace(
        steps=pipeline.steps._replace(wrap=[[*wrapper, _LEVEL + _PIECE_LEVEL], *rest]),
        ingredients=pipeline.ingredients | {"the compression level": (CONTENT, [_PIECE_LEVEL])},
        identity=key_of(pipeline.identity, _PIECE_LEVEL),
    )


def _of_run(
    compiler: Compiler, target: DeviceTarget, run: DryRun, flags: list[Argument], bitcode: str = ""
) -> tuple[Pipeline, list[str]]:
    """Describe the link of a dry run, and list the files on which that description depends."""
    run = run._replace(commands=[[_GPU_NAMES.get(w, w) for w in each] for each in run.commands])
    files = tool_files(compiler, run, flags)
    outdated = (c for c in tool_commands(run) if c != list(map(fatbinary.respell, c)))
    pipeline = Pipeline(
        flags=flatten([*flags, *run.added]),
        bundle_id="",
        libraries=libraries_of(run),
        missing_tools=files.missing_tools,
        ingredients=ingredients_of(compiler, run, [*flags, *run.added], files),
        identity="",
        steps=recognise([list(map(fatbinary.respell, each)) for each in run.commands], bitcode),
        warnings=run.warnings,
        fatbinary=next((c[0] for c in outdated if fatbinary.is_fatbinary(c)), ""),
        is_for_this_processor=target == CPU and not processor.is_named(tool_commands(run)),
        options=option_words(compiler, run, flags),
        named_files={},
    )
    return pipeline, files.read + files.watched + files_named_by(pipeline.options)


def _with_identity(pipeline: Pipeline) -> Pipeline:
    """Add the ingredients that the commands do not show, and compute the pipeline's identity."""
    variables = environment_with(_BACKEND_VARIABLES)
    ingredients = pipeline.ingredients | {"variable": (WORDS, variables)}
    named = {path: file_stamp(path) for path in files_named_by([*pipeline.options, *variables])}
    ingredients |= {f"the file {path}": (CONTENT, [file_digest(path)]) for path in named}
    if pipeline.is_for_this_processor:
        ingredients["the processor"] = CONTENT, [key_of(processor.description())]
    identity = key_of(json.dumps(ingredients, sort_keys=True))
    steps = Steps(*pipeline.steps) if pipeline.steps else None  # JSON made a list of it
    return pipeline._replace(
        ingredients=ingredients, identity=identity, steps=steps, named_files=named
    )


def _unit_flags(unit: UnitKind) -> list[str]:
    """Return the flags for what the plan decided about one unit."""
    flags = [] if unit.split == "auto" else [f"-fsycl-device-code-split={unit.split}"]
    if unit.has_imports or unit.has_exports:
        flags.append(IMAGE_DEPENDENCIES)
    if unit.has_exports and unit.target.is_intel_gpu:
        flags.append("-ftarget-export-symbols")
    return flags
