"""Builds SYCL compiler commands from command lines that may have been written for g++."""

from collections.abc import Sequence

from syclink import process
from syclink.driver import flag_table as table
from syclink.driver import ocloc_options, recorded_options
from syclink.driver.device_flags import BACKEND, DeviceFlags
from syclink.driver.discovery import is_mpi_wrapper, sycl_compiler_behind
from syclink.driver.flag_table import has
from syclink.driver.line import SYCL, Argument, DriverLine, flatten, group, is_language, is_option
from syclink.linkline import handover, response
from syclink.targets.intel_devices import device_list
from syclink.targets.target import SPIR64_GEN, names
from syclink.toolchain.probe import spelling
from syclink.toolchain.probe.compiler import Compiler

_QUIET = ("-Wno-unknown-warning-option", "-Wno-ignored-optimization-argument", "-Wno-ignored-gch")


def compile_flags(
    compiler: Compiler, device: DeviceFlags, recorded: Sequence[str] = (), are_own: bool = False
) -> list[Argument]:
    """Return the flags that compile for the named targets, and record these backend options.

    With `are_own`, they also record that the source is meant for those targets and no others.
    """
    targets = [spelling.with_default_architecture(compiler, target) for target in device.targets]
    given = [argument for argument in device.common if has(argument, table.SDK)]
    flags = spelling.compile_flags(compiler, targets, given) if targets else [SYCL]
    if unnamed := spelling.without_alias(compiler, targets):  # so that any link knows their GPUs
        recorded = [f"{SPIR64_GEN}={ocloc_options.DEVICE} {device_list(unnamed)}", *recorded]
    flags += [(flag,) for flag in recorded_options.compile_flags(recorded, are_own)]
    # The new offload driver runs its host pass after the device passes, and no bundler to hook.
    return [*flags, *compiler.old_driver_flags]


def compile_notes(compiler: Compiler, device: DeviceFlags) -> list[str]:
    """Say which of the named GPUs get no compile of their own."""
    unnamed = spelling.without_alias(compiler, device.targets)
    return [
        f"{compiler.producer} has no working target {names(unnamed)}, so that is compiled as "
        f"{SPIR64_GEN}: it has no architecture macro, and architecture queries take `otherwise`"
    ] * bool(unnamed)


def in_place_of(compiler: Compiler, original: str, arguments: Sequence[Argument]) -> list[str]:
    """Return the SYCL compiler's command for arguments written for `original`, such as g++."""
    kept = [argument for argument in arguments if not has(argument, table.OWN_FORMAT)]
    if is_mpi_wrapper(original):
        shown = process.capture([original, "-show"]).check(f"{original} -show failed").output
        added = group(response.split(shown)[1:])
        kept += [a for a in added if ("-c",) not in kept or a[0].startswith(("-I", "-D"))]
    if not any(has(argument, table.PIC) for argument in kept):
        kept.append(("-fPIE",))  # most distributions' g++ does this by default
    suspects = [a for a in kept if a[0].startswith(("-f", "-m", "-g")) and "sycl" not in a[0]]

    def find() -> tuple[Sequence[str], list[str]]:
        failure = f"{compiler.path} does not take these flags of {original}"
        return compiler.dry_run([*suspects, ("-c",)], failure, True, source=True).dropped, []

    unknown = compiler.remember(["unknown flags", *flatten(suspects)], find)
    words = flatten(argument for argument in kept if argument[0] not in unknown)
    return response.fit([compiler.path], [*words, *_QUIET])


def _sycl_command(compiler: Compiler, line: DriverLine, arguments: list[Argument]) -> list[str]:
    """Return a command for the line's own driver if it compiles SYCL, or else for `compiler`."""
    if sycl_compiler_behind(line.program[-1]):
        return response.fit(line.program, flatten(arguments))
    return in_place_of(compiler, line.program[-1], arguments)


def own_link(
    compiler: Compiler,
    line: DriverLine,
    flags: Sequence[Argument],
    device: DeviceFlags,
    rpath: bool,
) -> list[str]:
    """Return the command that lets the compiler do the device link itself.

    `flags` holds all the link's flags, including those that arrived as Syclink options.
    """
    arguments = [argument for argument in line.arguments if not handover.is_ours(argument[0])]
    replaced = ("-fsycl-targets", "-Xsycl-target-") if device.targets else ()
    added = [flag for flag in flags if flag not in line.arguments]
    arguments = [a for a in (*arguments, *added) if not a[0].startswith(replaced)]
    arguments += [SYCL, spelling.QUIET_IF_UNUSED]
    if device.targets:
        targets = spelling.compiled_for(compiler, device.targets)
        options = [o._replace(target=t) for t in targets for o in device.for_backend_of(t)]
        arguments += spelling.target_flags(targets, options, aliases=True)
        arguments += spelling.sdk_flags(device.targets, arguments)
    if rpath:
        arguments += [("-Xlinker", "-rpath"), ("-Xlinker", compiler.library_folder)]
    return _sycl_command(compiler, line, arguments)


def compile_source(
    compiler: Compiler,
    line: DriverLine,
    device: DeviceFlags,
    source: str,
    language: str,
    output: str,
) -> list[str]:
    """Return the command that compiles one of the sources on a link line."""
    flags = [
        argument
        for argument in line.arguments
        if is_option(argument)
        and not has(argument, table.OUTPUT | table.LINK_ONLY)
        and not (is_language(argument) or handover.is_ours(argument[0]))
        and not (device.targets and argument[0].startswith(BACKEND))
    ]
    flags += [*compile_flags(compiler, device), spelling.QUIET_IF_UNUSED]
    flags += [("-x", language or "none"), (source,), ("-c",), ("-o", output)]
    return _sycl_command(compiler, line, flags)
