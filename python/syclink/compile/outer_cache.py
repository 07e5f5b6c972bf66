"""Keeps a ccache or sccache that runs `syclink-icpx` from serving another compiler's objects.

Such a cache knows a compiler by its file, and ours stays the same when icpx or Syclink changes. So
we add both to the preprocessor's output, which the cache hashes. We also make it ask for that
output every time: it would otherwise answer without running us, while no header has changed.
"""

import os
import sys

from syclink import __version__, process
from syclink.cache.keys import file_stamp, key_of
from syclink.compile import unique_prefix
from syclink.driver import flag_table, stand_in
from syclink.driver.discovery import CONFIGURATION_VARIABLES
from syclink.driver.line import DriverLine, flatten
from syclink.errors import UsageError
from syclink.formats.files import read_text
from syclink.linkline import depfile, handover, options

# A cache does not trust a list of headers if one of them mentions the time of the compile.
_MENTIONS_TIME = f"{handover.HOOKS}/ccache/mentions-time.h"


def tell_identity(line: DriverLine) -> None:
    """Complete what a finished command wrote for the cache: preprocessed text or dependencies."""
    is_ccache = os.path.basename(stand_in.calling_cache()) == "ccache"
    overlooks_time = is_ccache and "time_macros" in _setting("sloppiness")
    if "-E" not in line.flags:
        if is_ccache and line.dependency_file and _setting("depend_mode") == "true":
            if overlooks_time:
                raise UsageError(
                    "with depend_mode and the sloppiness time_macros, ccache cannot tell which "
                    "compiler syclink-icpx runs; drop one of the two"
                )
            depfile.add(line.dependency_file, [_MENTIONS_TIME], line.wants_phony_rules)
        return
    # A missing header has the same effect on ccache, but makes its older releases store nothing.
    header = _MENTIONS_TIME + ".absent" * overlooks_time
    text = f'\n# 1 "{header}"\n#pragma syclink {_identity(line)}\n'
    if line.having(flag_table.OUTPUT) and line.output != "-":
        with open(line.output, "a", errors="surrogateescape") as file:
            file.write(text)
    else:
        sys.stdout.write(text)


def _setting(name: str) -> str:
    return process.capture([stand_in.calling_cache(), "--get-config", name]).output.strip()


def _identity(line: DriverLine) -> str:
    """Hash all that decides an object, and that neither the command nor the source shows."""
    driver = os.path.realpath(line.program[-1])
    named = (os.environ.get(name, "") for name in CONFIGURATION_VARIABLES)
    settings = map(read_text, filter(os.path.isfile, (f"{driver}.cfg", *named)))
    version = process.capture([*line.program, "--version"]).output
    parts = [__version__, str(options.is_disabled()), file_stamp(driver), version, *settings]
    if line.sycl:
        # A macro may have stood for these flags, and a cache hashes macros only by their effect.
        parts += flatten(line.having(flag_table.SYCL_ONLY)) + [f for f in line.flags if "-X" in f]
        # The cache hides the object's path, so the private names must follow from the rest.
        parts += (unique_prefix.derive(line, source, "a.o") for source in line.files)
    return key_of(*parts)
