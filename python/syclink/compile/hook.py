"""The compile hook, which fixes a SYCL compile's output just before its device code is bundled.

Every pass over a source writes the same dependency file, and the host pass comes last. So the file
lacks the headers that only device code includes, until the hook adds them.
"""

import os

from syclink import process
from syclink.cache.store import Cache
from syclink.compile import integration_header
from syclink.compile.private_names import make_prefix_stable
from syclink.driver import discovery
from syclink.driver.line import DriverLine, device_header_listing, is_bundling
from syclink.formats.files import read_text, write_text
from syclink.linkline import depfile


def run(name: str, arguments: list[str], cache: Cache) -> int:
    """Complete the dependency file, make private names stable, and run the real tool."""
    caller = discovery.calling_driver()
    if caller.sycl and not name.endswith("bundler"):  # the new offload driver's packager
        image = integration_header.first_image(arguments)
        line = caller.for_one_source(os.path.basename(image))
        if line.dependency_file and (header := integration_header.find(image, line)):
            integration_header.add_dependencies(header, _device_headers(line))
    elif caller.sycl and is_bundling(arguments):
        output = next((w.partition("=")[2] for w in arguments if w.startswith("-output")), "")
        line = caller.for_one_source(os.path.basename(output))
        make_prefix_stable(arguments, line, output)
        if (path := line.dependency_file) and os.path.isfile(path):
            headers, phony = _device_headers(line), line.wants_phony_rules
            write_text(path, depfile.with_prerequisites(read_text(path), headers, phony))
    return process.call([discovery.real_program(caller, name, cache), *arguments])


def _device_headers(caller: DriverLine) -> list[str]:
    result = process.capture(device_header_listing(caller), discovery.own_environment())
    return depfile.prerequisites(result.check("device headers could not be listed").output)
