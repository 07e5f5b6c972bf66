"""What the driver runs in place of `ld`.

Every link of a build comes through here, so one without device code imports almost nothing.
"""

from __future__ import annotations

import os

from syclink import cache, process
from syclink.errors import SyclinkError
from syclink.formats import markers
from syclink.linkline import handover, ld, options, response
from syclink.run.launch import refuse_overwriting
from syclink.toolchain import discovery

TYPE_CHECKING = False
if TYPE_CHECKING:
    from syclink.linkline.driver import DriverLine


def run(name: str, arguments: list[str]) -> int:
    """`name` is the linker that the driver wanted: ld, ld.lld and so on."""
    ours, words = handover.split(response.expand(arguments))
    chosen, _ = options.parse([*ours, *options.from_environment()])
    caller = discovery.calling_driver()
    store = cache.Cache()
    linker = chosen.last("--linker") or discovery.real_program(caller, name, store)
    line = ld.LdLine(words)
    planning = "--plan" in chosen
    # A driver that offloads makes trial links of its own.
    is_trial = line.output != caller.output and "ignore-all" in line.values("unresolved-symbols")
    if not planning and (is_trial or not line.is_final):
        return process.call(response.fit([linker], words))
    if options.is_disabled() and not planning:
        _load_site()
        from syclink.run.plain import own_link

        return process.call(own_link(caller, chosen), discovery.own_environment())

    inputs = line.inputs()
    refuse_overwriting(line.output, [each.path for each in inputs])
    try:
        if _is_sycl(inputs, caller, chosen):
            _load_site()
            from syclink.run import link

            link.run(linker, line, caller, chosen, store)
            return 0
        if planning:
            return 0
        status = process.call(response.fit([linker], words))
        if status == 0:
            _verify_no_kernels(line.output)
        return status
    except (SyclinkError, OSError, process.Interrupted):
        if os.path.isfile(line.output):  # an older file would pass for the result
            os.unlink(line.output)
        raise


def _load_site() -> None:
    """The hook's Python starts without site-packages, to start sooner."""
    import site
    import sys

    if sys.flags.no_site:
        site.main()


def _is_sycl(inputs: list[ld.Input], caller: DriverLine, chosen: options.Options) -> bool:
    if "-fsycl" in chosen.all("--driver-flag") or caller.sycl:
        return True
    originals = ld.LdLine(caller.linker_words()).inputs() if caller.has("-fopenmp-targets") else []
    if ld.has_device_code(inputs + originals):
        return True
    # SYCL shared libraries alone can do without us. With a compiler at hand, we still find their
    # runtime and compare their kernels.
    if not ld.has_device_interface(inputs):
        return False
    _load_site()
    from syclink.toolchain.compiler import has_compiler

    return has_compiler(chosen.last("--compiler"), caller.program[0])


def _verify_no_kernels(output: str) -> None:
    if listing := markers.compiled_symbols(output):
        _load_site()
        from syclink.formats.bundles import compiled_kernels
        from syclink.run.link import refuse_unplanned

        refuse_unplanned(set(compiled_kernels(listing)))
