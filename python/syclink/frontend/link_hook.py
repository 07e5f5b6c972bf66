"""Runs in place of `ld`: hands a link with device code to `link.py`, and any other to the linker.

Every link of a build may come through here, so one without device code imports almost nothing.
"""

from __future__ import annotations

import os

from syclink import process
from syclink.driver import discovery
from syclink.driver.line import SYCL, DriverLine
from syclink.driver.runtime_names import WITHOUT_DEVICE_CODE
from syclink.errors import SyclinkError
from syclink.formats.files import refuse_overwriting
from syclink.formats.objects import markers
from syclink.frontend.run_driver import handed_over_command
from syclink.linkline import handover, ld, options, response

TYPE_CHECKING = False
if TYPE_CHECKING:
    from syclink.cache.store import Cache


def run(name: str, arguments: list[str], cache: Cache) -> int:
    """Do the work of the linker that the driver wanted, such as `ld.lld`. Return its status."""
    ours, words = handover.split(response.expand(arguments))
    handed_over, _ = options.parse(ours, (*options.LINK_OPTIONS, *options.HOOK_OPTIONS))
    chosen = options.merge(handed_over.words)
    caller = handed_over_command(chosen) or discovery.calling_driver()
    linker = chosen.linker or discovery.real_program(caller, name, cache)
    line = ld.LdLine(words)
    # A driver that offloads runs trial links before the real one.
    is_trial = line.output != caller.output and "ignore-all" in line.values("unresolved-symbols")
    if not chosen.plan and (is_trial or not line.is_final):
        return process.call(response.fit([linker], words))
    if options.is_disabled() and not chosen.plan:
        from syclink.frontend.compiler_commands import own_link

        return process.call(own_link(caller, chosen, cache), discovery.own_environment())

    inputs = line.inputs(WITHOUT_DEVICE_CODE)
    refuse_overwriting(line.output, [*(each.path for each in inputs), *chosen.compatible_with])
    try:
        if _is_sycl(inputs, caller, chosen):
            _link_device_code(linker, line, caller, chosen, cache)
            return 0
        return 0 if chosen.plan else _link_host_code(linker, line)
    except (SyclinkError, OSError, process.Interrupted):
        if os.path.isfile(line.output):  # An older output could be mistaken for the result.
            os.unlink(line.output)
        raise


def _is_sycl(inputs: list[ld.Input], caller: DriverLine, chosen: options.LinkOptions) -> bool:
    """Say whether Syclink should plan this link."""
    if SYCL in chosen.driver_flags or caller.sycl:
        return True
    originals = ld.LdLine(caller.linker_words()).inputs() if caller.offloads_openmp else []
    if ld.has_device_code(inputs + originals):
        return True
    # A link whose only device code is in shared libraries works without us. If there is a SYCL
    # compiler, we still plan it, to add their runtime and compare their kernels.
    has_interface = ld.has_device_interface(inputs)
    return has_interface and discovery.has_compiler(chosen.compiler, caller.program[0])


def _link_device_code(
    linker: str, line: ld.LdLine, caller: DriverLine, chosen: options.LinkOptions, cache: Cache
) -> None:
    from syclink import link
    from syclink.inputs.reading import LinkCommand
    from syclink.plan.request import OutputKind
    from syclink.settings import read_settings
    from syclink.toolchain.probe.compiler import Compiler

    process.stop_with(os.environ.pop(process.COMMAND_PROCESS_VARIABLE, ""))
    kind = OutputKind.SHARED_LIBRARY if line.shared else OutputKind.PROGRAM
    if "" in chosen.build_targets:
        from syclink.frontend import meson

        chosen = meson.with_default_targets(chosen)
    settings = read_settings(chosen, caller.arguments, caller.program[0])
    compiler = Compiler.find(cache, chosen.compiler, caller.program[0])
    plan = link.run(LinkCommand(kind, line, linker, caller), settings, compiler)
    if not chosen.plan and plan.exports and not plan.guards_exported:
        from syclink.frontend import meson

        meson.force_relink_of_consumers(line.output)


def _link_host_code(linker: str, line: ld.LdLine) -> int:
    """Run the linker unchanged, and fail if its output turns out to hold kernels."""
    status = process.call(response.fit([linker], line.words()))
    if status == 0 and (listing := markers.compiled_symbols(line.output)):
        from syclink.host.verify import refuse_unplanned

        refuse_unplanned(listing)
    return status
