"""Does a static library's device link now, so that g++ or gfortran can link the library.

After -- come device flags, and the libraries that its kernels call.
"""

import os

from syclink.cache.store import OpenCache
from syclink.driver.line import DriverLine, flatten, is_option
from syclink.errors import InputError, UsageError
from syclink.linkline import options, response
from syclink.prelink import prelink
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
    prelink(rest[0], output, flatten(libraries), settings, compiler)
    open_cache().trim()
    return 0
