"""Commands for the SYCL compiler, made from commands that may have been meant for another."""

import os

from syclink import cache, process
from syclink.errors import ReportedError
from syclink.linkline import driver, handover, response
from syclink.linkline.driver import Argument, DriverLine
from syclink.linkline.options import Options
from syclink.run.settings import Settings, read_settings
from syclink.toolchain import spelling
from syclink.toolchain.compiler import Compiler, find_compiler, sycl_compiler_behind

# Link-time optimization and precompiled headers are each one compiler's own format.
_NOT_SHARED = ("-flto", "-fno-fat-lto", "-ffat-lto", "-fuse-linker-plugin", "-Winvalid-pch")
_POSITION_INDEPENDENCE = ("-fPI", "-fpi", "-fno-PI", "-fno-pi")
_MPI_WRAPPERS = ("mpi", "mpc")


def is_ours(argument: Argument) -> bool:
    word = argument[0]
    return handover.is_hook_flag(word) or word.startswith(f"-Wl,{handover.MARK}")


def device_arguments(compiler: Compiler, settings: Settings) -> list[Argument]:
    """The flags that compile for the named targets."""
    targets = [spelling.with_default_architecture(compiler, t) for t in settings.device.targets]
    given = [a for a in settings.device.common if a[0].startswith(("--cuda", "--rocm", "-nogpu"))]
    return spelling.compile_flags(compiler, targets, given) if targets else [("-fsycl",)]


def swapped(compiler: Compiler, original: str, arguments: list[Argument]) -> list[str]:
    """The SYCL compiler's command for arguments that were written for `original`, such as g++."""
    kept = [a for a in arguments if not a[0].startswith(_NOT_SHARED)]
    if os.path.basename(original).startswith(_MPI_WRAPPERS):
        shown = process.capture([original, "-show"]).check(f"{original} -show failed").output
        added = driver.group(response.split(shown)[1:])
        kept += [
            a for a in added if "-c" not in driver.flatten(kept) or a[0].startswith(("-I", "-D"))
        ]
    if not any(a[0].startswith(_POSITION_INDEPENDENCE) for a in kept):
        kept.append(("-fPIE",))  # as most builds of g++ assume
    suspects = [a for a in kept if a[0].startswith(("-f", "-m", "-g")) and "sycl" not in a[0]]

    def find() -> tuple[list[str], list[str]]:
        failure = f"{compiler.path} does not take these flags of {original}"
        return compiler.dry_run([*suspects, ("-c",)], failure, True, source=True).dropped, []

    unknown = compiler.remember(["unknown", *driver.flatten(suspects)], find)
    words = driver.flatten([argument for argument in kept if argument[0] not in unknown])
    quiet = [
        "-Wno-unknown-warning-option",
        "-Wno-ignored-optimization-argument",
        "-Wno-ignored-gch",
    ]
    return response.fit([compiler.path], [*words, *quiet])


def command_for(line: DriverLine, compiler: Compiler, arguments: list[Argument]) -> list[str]:
    """The driver's own command if it compiles SYCL, else the SYCL compiler's in its place."""
    if sycl_compiler_behind(line.program[-1]):
        return response.fit(line.program, driver.flatten(arguments))
    return swapped(compiler, line.program[-1], arguments)


def own_link(line: DriverLine, options: Options) -> list[str]:
    """For SYCLINK_DISABLE: the command that leaves the device link to the compiler."""
    arguments = [argument for argument in line.arguments if not is_ours(argument)]
    if len(arguments) == len(line.arguments) and "--device-targets" not in options:
        return response.fit(line.program, driver.flatten(arguments))
    settings = read_settings(options, arguments)
    compiler = Compiler(find_compiler(options.last("--compiler"), line.program[-1]), cache.Cache())
    device = settings.device
    replaced = ("-fsycl-targets", "-Xsycl-target-") if device.targets else ()
    added = [flag for flag in settings.driver_flags if flag not in arguments]
    arguments = [a for a in (*arguments, *added) if not a[0].startswith(replaced)]
    arguments += [("-fsycl",), ("-Wno-unused-command-line-argument",)]
    if device.targets:
        arguments += spelling.target_flags(device.targets, device.per_target, aliases=True)
        arguments += spelling.sdk_flags(device.targets, arguments)
    if "--no-rpath" not in options:
        arguments += [("-Xlinker", "-rpath"), ("-Xlinker", compiler.library_folder)]
    return command_for(line, compiler, arguments)


def compile_sources(line: DriverLine, options: Options, folder: str) -> list[Argument]:
    """Compile the sources on a link line. Returns its arguments with objects in their place."""
    settings = read_settings(options, line.arguments)
    compiler = Compiler(find_compiler(options.last("--compiler"), line.program[-1]), cache.Cache())
    link_only = ("-l", "-L", "-Wl,", "-Xlinker", "-shared", "-static", "-fuse-ld", "-fsycl-targets")
    flags = [
        argument
        for argument in line.arguments
        if driver.is_option(argument)
        and not (driver.is_output(argument) or driver.is_language(argument) or is_ours(argument))
        and not argument[0].startswith(link_only)
        and not (settings.device.targets and argument[0].startswith("-Xsycl-target-backend"))
    ]
    flags += [*device_arguments(compiler, settings), ("-Wno-unused-command-line-argument",)]
    arguments = list(line.arguments)
    for index, language in line.sources().items():
        source = arguments[index][0]
        output = os.path.join(folder, str(index), f"{os.path.basename(source)}.o")
        os.mkdir(os.path.dirname(output))
        own: list[Argument] = [("-x", language or "none"), (source,), ("-c",), ("-o", output)]
        if process.call(command_for(line, compiler, flags + own), os.environ | {"TMPDIR": folder}):
            raise ReportedError
        arguments[index] = (output,)
    return [argument for argument in arguments if not driver.is_language(argument)]
