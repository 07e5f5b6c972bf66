"""Runs before the bundler, a SYCL compile's last step, to mend what the compile has written.

Each of a source's passes writes the same dependency file, and the host's pass comes last. So a
header that only device code includes is missing from it, until we add it here.
"""

import os

from syclink import process
from syclink.cache.store import Cache
from syclink.linkline import depfile
from syclink.toolchain import discovery
from syclink.toolchain.driver_line import DriverLine, device_header_listing, is_bundling
from syclink.toolchain.private_names import make_prefix_stable


def run(name: str, arguments: list[str], cache: Cache) -> int:
    """Complete the dependency file, make private names stable, and run the real bundler."""
    caller = discovery.calling_driver()
    path = caller.dependency_file
    if is_bundling(arguments) and caller.sycl:
        make_prefix_stable(arguments, caller)
        if path and os.path.isfile(path):
            _add_device_headers(caller, path)
    return process.call([discovery.real_program(caller, name, cache), *arguments])


def _add_device_headers(caller: DriverLine, path: str) -> None:
    result = process.capture(device_header_listing(caller), discovery.own_environment())
    headers = depfile.prerequisites(result.check("device headers could not be listed").output)
    phony = caller.wants_phony_rules
    depfile.write(path, depfile.with_prerequisites(depfile.read(path), headers, phony))
