"""The compile hook, which the driver runs in place of its bundler when it runs a compile itself.

Every pass over a source writes the same dependency file, and the host pass comes last. So the file
lacks the headers that only device code includes, until the hook adds them.
"""

import os

from syclink import process
from syclink.cache.store import Cache
from syclink.compile import integration_header, unique_prefix
from syclink.compile.own_steps import Backend, compile_by_steps
from syclink.driver import discovery
from syclink.driver.line import DriverLine, device_header_listing, is_bundling
from syclink.formats.files import View, read_text, write_text
from syclink.linkline import depfile

_PRIVATE_NAME_MARKS = (b"__usid_str", b"____Z")


def run(name: str, arguments: list[str], cache: Cache, backend: Backend) -> int:
    """Complete the dependency file, make private names stable, and run the real tool."""
    caller = discovery.calling_driver()
    if caller.sycl and not name.endswith("bundler"):
        # The new offload driver runs its host pass last, so that pass has to list the headers.
        image = integration_header.first_image(arguments)
        line = caller.compile_named(os.path.basename(image))
        if line.dependency_file and (header := integration_header.find(image, line)):
            integration_header.add_dependencies(header, _device_headers(line))
    elif caller.sycl and is_bundling(arguments):
        output = next((w.partition("=")[2] for w in arguments if w.startswith("-output")), "")
        line = caller.compile_named(os.path.basename(output))
        if _has_random_names(line, arguments):
            # No flag can give each source its own prefix, so such a source is compiled again.
            prefix = unique_prefix.derive(line, line.files[0], line.output)
            status = compile_by_steps(line, prefix, cache, backend, is_quiet=True)
            if status is not None:
                return status
        if (path := line.dependency_file) and os.path.isfile(path):
            headers, phony = _device_headers(line), line.wants_phony_rules
            write_text(path, depfile.with_prerequisites(read_text(path), headers, phony))
    return process.call([discovery.real_program(caller, name, cache), *arguments])


def _has_random_names(line: DriverLine, bundler_arguments: list[str]) -> bool:
    """Say whether a compile's output has private names with the driver's random prefix."""
    if len(line.files) != 1 or not line.single_compiles() or unique_prefix.take_from(line)[0]:
        return False
    paths = (word.removeprefix("-input=") for word in bundler_arguments if word[:7] == "-input=")
    return any(View.of_file(path).find(mark) >= 0 for path in paths for mark in _PRIVATE_NAME_MARKS)


def _device_headers(caller: DriverLine) -> list[str]:
    result = process.capture(device_header_listing(caller), discovery.own_environment())
    return depfile.prerequisites(result.check("device headers could not be listed").output)
