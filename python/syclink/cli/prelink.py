"""Does a static library's device link now, so that g++ or gfortran can link the library.

After -- come device flags, and the libraries that its kernels call.
"""

import os

from syclink import link
from syclink.cache.store import OpenCache
from syclink.driver.line import DriverLine, flatten, is_option
from syclink.errors import InputError, SyclinkError, UsageError
from syclink.formats.files import View
from syclink.formats.objects import archive
from syclink.inputs.reading import LinkCommand
from syclink.linkline import ld, options, response
from syclink.plan.request import OutputKind
from syclink.settings import read_settings
from syclink.toolchain.probe.compiler import Compiler

USAGE = "prelink [options] ARCHIVE -o ARCHIVE [-- FLAGS AND LIBRARIES...]"
_OUTPUT = options.Option("-o", "ARCHIVE", "where to write the result")
_OPTIONS = (_OUTPUT, *options.PRELINK_OPTIONS, options.BUILD_TARGETS, options.DRIVER_FLAG)


def run(words: list[str], open_cache: OpenCache) -> int:
    end = words.index("--") if "--" in words else len(words)
    before, rest = options.parse(words[:end], _OPTIONS)
    after, stray = options.parse(rest[1:], _OPTIONS)
    chosen = options.merge((), [*before.words, *after.words])
    output = _OUTPUT.last(chosen.words)
    if not rest or stray or not output:
        raise UsageError(f"give one archive and -o; usage: syclink {USAGE}")
    line = DriverLine([], response.expand(words[end + 1 :]))
    for file in line.files:
        if not os.path.isfile(file):
            raise InputError(file, "no such file")
    libraries = [a for a in line.arguments if not is_option(a) or a[0][:2] in ("-l", "-L")]
    settings = read_settings(chosen, line.arguments)
    compiler = Compiler.find(open_cache(), chosen.compiler)
    if not View.of_file(path := rest[0]).startswith(archive.MAGICS):
        raise InputError(path, "not a static library")
    if os.path.exists(output) and os.path.samefile(path, output):
        raise SyclinkError(f"{output} is the input; give -o another name")
    whole = ["--whole-archive", os.path.join(".", path), "--no-whole-archive"]
    inputs = ld.LdLine([*whole, *flatten(libraries), "-o", output])
    link.run(LinkCommand(OutputKind.PRELINKED_ARCHIVE, inputs), settings, compiler)
    return 0
