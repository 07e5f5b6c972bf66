"""syclink prelink"""

import os

from syclink import cache
from syclink.errors import InputError, UsageError
from syclink.linkline import driver, options, response
from syclink.run.prelink import prelink
from syclink.run.settings import read_settings
from syclink.toolchain.compiler import Compiler, find_compiler

_USAGE = "prelink [options] ARCHIVE -o ARCHIVE [-- FLAGS AND LIBRARIES...]"
_ABOUT = """Does a static library's device link now, so that g++ or gfortran can link it with
only the compiler's runtime libraries. After -- come device flags, and the libraries that its
kernels call."""
_EXTRA = {"-o": ("ARCHIVE", "where to write the result"), "--output": ("ARCHIVE", "")}


def run(words: list[str]) -> int:
    if "-h" in words or "--help" in words:
        print(options.describe(_USAGE, _ABOUT, _EXTRA))
        return 0
    end = words.index("--") if "--" in words else len(words)
    before, rest = options.parse(words[:end], _EXTRA)
    after, stray = options.parse(rest[1:], _EXTRA)
    chosen = options.Options([*before.words, *after.words, *options.from_environment()])
    output = chosen.last("-o") or chosen.last("--output")
    if not rest or stray or not output:
        raise UsageError(f"give one archive and -o; usage: syclink {_USAGE}")
    line = driver.DriverLine([], response.expand(words[end + 1 :]))
    for file in line.files:
        if not os.path.isfile(file):
            raise InputError(file, "no such file")
    libraries = [a for a in line.arguments if not driver.is_option(a) or a[0][:2] in ("-l", "-L")]
    settings = read_settings(chosen, line.arguments)
    compiler = Compiler(find_compiler(chosen.last("--compiler")), cache.Cache())
    prelink(rest[0], output, driver.flatten(libraries), compiler, settings)
    return 0
