"""Takes over a driver's `-fsycl-link` command, which calls no linker that a hook could replace."""

import os

from syclink import link, process
from syclink.cache.store import Cache
from syclink.driver import discovery
from syclink.driver.line import DriverLine, flatten
from syclink.errors import InputError, SyclinkError, some_of
from syclink.inputs.reading import LinkCommand
from syclink.linkline import handover, ld, response
from syclink.linkline.options import LinkOptions
from syclink.plan.findings import finding
from syclink.plan.request import OutputKind
from syclink.settings import read_settings
from syclink.toolchain.probe.compiler import Compiler


def run_device_link(line: DriverLine, chosen: LinkOptions, cache: Cache) -> int:
    """Plan the command's device link, and write its object. Return the exit status."""
    settings = read_settings(chosen, line.arguments)
    if (sources := [line.arguments[at][0] for at in line.sources()]) and not chosen.plan:
        # The host code comes from another compile, whose private names are not known here.
        left_alone = finding(
            "compiler-device-link",
            f"-fsycl-link is given {some_of(sources)} as source, so the compiler's own device "
            "link runs without Syclink's checks",
            sources,
            fix="compile with -c first, and give that step the objects",
        )
        settings.enforce([left_alone])
        return 1 if process.call(response.fit(line.program, flatten(line.arguments))) else 0
    compiler = Compiler.find(cache, chosen.compiler, line.program[-1])
    try:
        linker = discovery.real_program(line.with_program(compiler.path), "ld", cache)
        command = LinkCommand(OutputKind.SEPARATE_LINK, _host_line(line, chosen), linker, line)
        link.run(command, settings, compiler)
    except (SyclinkError, OSError, process.Interrupted):
        if os.path.isfile(line.output):  # An older output could be mistaken for the result.
            os.unlink(line.output)
        raise
    return 0


def _host_line(line: DriverLine, chosen: LinkOptions) -> ld.LdLine:
    """Return a linker command for the step's inputs, by which a trial link can choose members."""
    for file in (*line.files, *chosen.calls_into):
        if not os.path.isfile(file):
            raise InputError(file, "no such file")
    _, words = handover.split(response.expand(line.linker_words()))
    # The start-up files, which only the final link adds, define this hidden symbol.
    whole = ld.LdLine([*words, *chosen.calls_into, "--defsym=__dso_handle=0", "-o", line.output])
    found = {each.option for each in whole.inputs()}
    missing = (each for each in whole.options if each.name == "library" and each not in found)
    return whole.with_replaced(dict.fromkeys(missing, ()))
