"""Runs a driver's link command so that the driver calls our hook, and not its own device link.

Every link of a build may start here, so what only a SYCL link needs is imported when it is needed.
"""

from __future__ import annotations

import os

from syclink import process
from syclink.driver import discovery, flag_table
from syclink.driver.line import SYCL, Argument, DriverLine, flatten
from syclink.driver.runtime_names import WITHOUT_DEVICE_CODE
from syclink.errors import UsageError
from syclink.formats.files import read_text, refuse_overwriting, write_text
from syclink.formats.objects import markers
from syclink.linkline import handover, ld, options, response
from syclink.linkline.options import LinkOptions
from syclink.scratch import Scratch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from syclink.cache.store import OpenCache


def run_link(
    command: list[str], line: DriverLine, chosen: LinkOptions, open_cache: OpenCache
) -> int:
    """Run a driver's link command, with the hook if it needs that. Return the exit status."""
    if _has_values(chosen) or not line.sycl or line.sources() or line.having(flag_table.REFUSED):
        chosen = check_usage(line, chosen)
        status = _try_without_hook(command, line)
        return run_with_hook(line, chosen, open_cache) if status is None else status
    # Nothing runs before the hook, which checks the driver's flags itself. A check here would only
    # delay the link, so it is left until a failure needs its exit status.
    if not run_with_hook(line, chosen, open_cache):
        return 0
    try:
        check_usage(line, chosen)
    except UsageError as error:  # the hook has printed it
        return error.exit_status
    return 1


def run_with_hook(line: DriverLine, chosen: LinkOptions, open_cache: OpenCache) -> int:
    """Run the driver with our hook instead of the linker, and return the exit status.

    `chosen` comes from `options.merge`. The hook gets exactly these options.
    """
    refuse_overwriting(line.output, [*line.files, *chosen.compatible_with])
    if line.is_separate_device_link:
        from syclink.frontend.device_link_step import run_device_link

        return run_device_link(line, chosen, open_cache())
    # The driver's temporary files go here too: an interrupted icpx leaves them behind.
    with Scratch() as folder:
        arguments = line.arguments
        if line.sycl and line.sources():
            from syclink.frontend.compiler_commands import compile_sources

            arguments = compile_sources(line, chosen, open_cache(), folder)
        words = _arguments_with_hook(line, arguments, chosen)
        if driver := discovery.unwrapped_driver(line):
            write_text(known := f"{folder}/command", "\0".join((driver, *words)))
            words.append(handover.encode(options.DRIVER_COMMAND.word(known)))
        environment = os.environ | {"TMPDIR": folder} | handover.python_variables()
        environment.pop(options.VARIABLE, None)
        environment[process.COMMAND_PROCESS_VARIABLE] = process.own_name()
        return 1 if process.call(response.fit(line.program, words), environment) else 0


def handed_over_command(chosen: LinkOptions) -> DriverLine | None:
    """Return, for the hook, the driver's command if `run_with_hook` knew it and handed it over."""
    if chosen.driver_command is None:
        return None
    driver, *words = read_text(chosen.driver_command).split("\0")
    return DriverLine([driver], words)


def _arguments_with_hook(
    line: DriverLine, arguments: list[Argument], given: LinkOptions
) -> list[str]:
    """Add the hook to a driver's arguments, and turn the device link's flags into our options."""
    handed_over = [options.REQUIRED.word(), *given.words]
    kept = []
    for argument in arguments:
        if linker := line.linker_named_by(argument):
            handed_over.append(options.LINKER.word(linker))
        elif line.is_for_device_link(argument):
            if argument != SYCL or line.sycl:
                handed_over.append(options.driver_flag(argument))
        elif not handover.is_ours(argument[0]):
            kept.append(argument)
    # The driver takes the linker from the first -B folder that has one.
    index = next((i for i, argument in enumerate(kept) if argument[0].startswith("-B")), len(kept))
    kept.insert(index, (handover.LINK_HOOK_FLAG,))
    return [*flatten(kept), *map(handover.encode, handed_over)]


def _try_without_hook(command: list[str], line: DriverLine) -> int | None:
    """Run a link that shows no sign of SYCL as it is, which spares it a second start of Python.

    Return None if the link needs the hook, which may only become clear from its output.
    """
    if discovery.is_script(line.program[-1]):  # A wrapper script may add any input or flag.
        return None
    if line.offloads_openmp or any(map(line.is_for_device_link, line.arguments)):
        return None
    ours, words = handover.split(response.expand(line.linker_words()))
    inputs = None if ours else ld.LdLine(words).inputs_if_all_found(WITHOUT_DEVICE_CODE)
    if inputs is None or ld.has_device_code(inputs) or ld.has_device_interface(inputs):
        return None
    if process.call(command):
        return 1
    return None if markers.compiled_symbols(line.output) else 0


def check_usage(line: DriverLine, chosen: LinkOptions) -> LinkOptions:
    """Raise for a mistake in the options now, since a driver would hide the hook's exit status.

    Return the options with the target `native` resolved.
    """
    is_refused = line.sycl and line.having(flag_table.REFUSED)
    if _has_values(chosen) or line.names_device_targets or is_refused:
        from syclink.settings import read_settings

        return read_settings(chosen, line.arguments, line.program[-1]).options
    return chosen


def _has_values(chosen: LinkOptions) -> bool:
    values = (chosen.device_targets, chosen.shared_linking, chosen.jobs, chosen.max_memory)
    return bool(chosen.backend_options or chosen.allow) or any(v is not None for v in values)
