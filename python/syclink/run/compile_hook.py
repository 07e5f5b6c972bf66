"""What the driver runs in place of its bundler, the last step of compiling a SYCL source.

Each of a source's passes writes the same dependency file, and the host's pass comes last. So a
header that only device code includes is missing from it, until we add it here.
"""

import os

from syclink import cache, process
from syclink.linkline import depfile, driver, handover
from syclink.toolchain import discovery

_DEPENDENCY_FLAGS = ("-M", "-Wp,-M", "--write-")


def run(name: str, arguments: list[str]) -> int:
    caller = discovery.calling_driver()
    bundles = not {"-unbundle", "-list", "-check-section"}.intersection(arguments)
    if bundles and caller.sycl and "-c" in caller.flags and caller.has("-MD", "-MMD"):
        path = caller.value("-MF") or os.path.splitext(caller.output)[0] + ".d"
        if os.path.isfile(path):
            _add_device_headers(caller, path)
    return process.call([discovery.real_program(caller, name, cache.Cache()), *arguments])


def _add_device_headers(caller: driver.DriverLine, path: str) -> None:
    kept = [
        argument
        for argument in caller.arguments
        if not argument[0].startswith(_DEPENDENCY_FLAGS)
        and not (driver.is_output(argument) or handover.is_hook_flag(argument[0]))
    ]
    listing = "-MM" if caller.has("-MMD") else "-M"
    command = [*caller.program, *driver.flatten(kept), "-fsycl-device-only", listing, "-w"]
    result = process.capture(command, discovery.own_environment())
    headers = depfile.prerequisites(result.check("device headers could not be listed").output)
    depfile.write(path, depfile.with_prerequisites(depfile.read(path), headers, caller.has("-MP")))
