"""Runs a driver's link command so that the driver calls our hook, and not its own device link."""

from __future__ import annotations

import os
import sys

from syclink import process
from syclink.errors import UsageError
from syclink.formats import markers
from syclink.formats.files import View
from syclink.linkline import driver, handover, ld, response
from syclink.linkline.options import Options, from_environment
from syclink.scratch import Scratch


def options_on(line: driver.DriverLine) -> list[str]:
    """Options that a build file has put among the driver's arguments."""
    return [handover.decode(flag) for flag in line.flags if flag.startswith(f"-Wl,{handover.MARK}")]


def launch(line: driver.DriverLine, options: Options) -> int:
    combined = Options([*options_on(line), *options.words, *from_environment()])
    refuse_overwriting(line.output, line.files)
    # The driver's temporary files go here too: an interrupted icpx leaves them behind.
    with Scratch() as folder:
        arguments = line.arguments
        if line.sycl and line.sources():
            from syclink.run.plain import compile_sources

            arguments = compile_sources(line, combined, folder)
        return _run_driver(line, arguments, options, folder)


def try_without_hook(command: list[str], line: driver.DriverLine) -> int | None:
    """Run a link that shows no sign of SYCL as it is, which spares it a second start of Python.

    Returns None if it needs the hook after all, even if only its output shows that.
    """
    if _is_script(line.program[-1]):  # it may add anything
        return None
    if line.has("-fopenmp-targets") or any(map(line.is_for_device_link, line.arguments)):
        return None
    ours, words = handover.split(response.expand(line.linker_words()))
    inputs = None if ours else ld.LdLine(words).inputs_if_all_found()
    if inputs is None or ld.has_device_code(inputs) or ld.has_device_interface(inputs):
        return None
    if process.call(command):
        return 1
    return None if markers.compiled_symbols(line.output) else 0


def _is_script(program: str) -> bool:
    path = process.find_program(program)
    return path is not None and View.of_file(path).startswith(b"#!")


def refuse_overwriting(output: str, inputs: list[str]) -> None:
    try:
        written = os.stat(output)
    except OSError:
        return
    if any(os.path.samestat(written, os.stat(path)) for path in filter(os.path.isfile, inputs)):
        raise UsageError(f"{output} is both an input and the output")


def check_usage(line: driver.DriverLine, given: Options) -> None:
    """The hook checks again, but a driver would not pass on its exit status."""
    options = Options([*given.words, *from_environment()])
    checked = ("--device-", "--backend-", "--shared-", "--jobs", "--allow")
    if line.has("-fsycl-targets", "-Xsycl") or any(w.startswith(checked) for w in options.words):
        from syclink.run.settings import read_settings

        read_settings(options, line.arguments)


def _run_driver(
    line: driver.DriverLine, arguments: list[driver.Argument], options: Options, folder: str
) -> int:
    handed_over = [handover.REQUIRED, *options.words]
    kept = []
    for argument in arguments:
        if argument[0].startswith("--ld-path="):
            handed_over.append(argument[0].replace("--ld-path=", "--linker=", 1))
        elif line.is_for_device_link(argument):
            if argument != ("-fsycl",) or line.sycl:
                handed_over.append(handover.driver_flag(argument))
        elif not handover.is_hook_flag(argument[0]):
            kept.append(argument)
    # The driver takes the linker from the first -B folder that has one.
    place = next((i for i, argument in enumerate(kept) if argument[0].startswith("-B")), len(kept))
    kept.insert(place, (handover.LINK_HOOK_FLAG,))
    words = [*driver.flatten(kept), *map(handover.encode, handed_over)]
    environment = os.environ | {handover.PYTHON_VARIABLE: sys.executable, "TMPDIR": folder}
    return 1 if process.call(response.fit(line.program, words), environment) else 0
