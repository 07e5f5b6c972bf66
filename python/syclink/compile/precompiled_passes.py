"""Precompiles a build's header for one pass of a SYCL compile, which the driver refuses to do.

The first pass that needs a precompiled file makes it, and keeps it in the cache. A host pass gets
the whole header so. A device pass gets only the standard and SYCL headers that it starts with: the
compiler does not save the errors that a function has if a kernel calls it, and such a kernel would
then read its own copy of a host variable.
"""

import json
import os
from collections.abc import Callable
from itertools import pairwise

from syclink import log
from syclink.cache.entries import MODULES, RECORDS
from syclink.cache.keys import file_stamp, key_of
from syclink.cache.store import Cache
from syclink.compile import header_survey, integration_header, precompiled_headers
from syclink.compile.header_survey import Survey
from syclink.compile.jobs import capture_pass, discard_output
from syclink.compile.known_headers import COPYABLE, known_header
from syclink.compile.steps import FOOTER, HEADER, without
from syclink.formats.files import View, read_text, write_text
from syclink.linkline import depfile
from syclink.linkline.handover import HOOKS
from syclink.scratch import is_scratch, new_folder, write_to
from syclink.toolchain.probe.dry_run import Command

_HOST_HEADER, _DEPENDENCY_FILE = "-include-internal-header", "-dependency-file"
# These differ between the sources that share a header, and have no effect on how it is parsed.
_OF_ONE_SOURCE = """-o -x -main-file-name -full-main-file-name -dependency-file -dependency-filter
-MT -include-internal-header -include-internal-footer -dwarf-debug-flags -record-command-line
-split-dwarf-file -split-dwarf-output -stack-usage-file -opt-record-file -include -mllvm""".split()
_OF_ONE_SOURCE_JOINED = (
    *("-emit-", HEADER, FOOTER, "-fsycl-unique-prefix=", "-fdebug-prefix-map=", "-coverage-"),
    *("-fcolor-diagnostics", "-fmessage-length", "-MP", "-sys-header-deps"),
)


class TextNeededError(Exception):
    """Says why a pass must include the header's text."""


def run_pass(command: Command, run: Callable[[Command], int], folder: str, cache: Cache) -> int:
    """Run a pass with its precompiled header, if it has one that is safe. Return its status."""
    included = [value for word, value in pairwise(command) if word == "-include"]
    header = next(filter(precompiled_headers.is_precompiled, included), None)
    if header is None or "-cc1" not in command:
        return run(command)
    side = "device" if "-fsycl-is-device" in command else "host"
    try:
        if run_with_precompiled(command, header, run, new_folder(folder), cache):
            log.write("compile", f"the {side} pass has {header} precompiled")
            return 0
        discard_output()  # an error is then reported just as the driver reports it
        reason = "the source does not compile with it precompiled"
    except TextNeededError as error:
        reason = str(error)
    precompiled_headers.explain_text(header, f"the {side} pass", reason)
    return run(command)


def run_with_precompiled(
    command: Command, header: str, run: Callable[[Command], int], folder: str, cache: Cache
) -> bool:
    """Run a pass with `header` precompiled, and say whether it succeeded."""
    if known_header(command, COPYABLE) is None:
        raise TextNeededError("this release of the compiler is not known to allow it")
    if "-imacros" in command or command[command.index("-include") + 1] != header:
        raise TextNeededError("another forced header comes before it")
    shared = without(command[:-1], _OF_ONE_SOURCE, _OF_ONE_SOURCE_JOINED)
    key = key_of("precompiled header", file_stamp(command[0]), os.getcwd(), header, *shared)
    survey = _survey(shared, header, folder, cache, key)
    if survey.obstacle:
        raise TextNeededError(survey.obstacle)
    is_device = "-fsycl-is-device" in command
    prefix, tail = _device_texts(survey) if is_device else _host_texts(command, header, survey)
    pch, state = f"{folder}/header.pch", survey.state.encode()

    def make() -> bytes:
        write_text(source := f"{folder}/prefix.h", prefix)
        # The file is to hold the text of prefix.h, which is gone when another compile uses it.
        flags = ["-emit-pch", "-fmodules-embed-all-files"]
        flags += ["-fpch-instantiate-templates"] * is_device  # it would change the host's object
        result = capture_pass([*shared, *flags, "-o", pch, "-x", "c++-header", source])
        return state + (b"" if result.status or result.messages else View.of_file(pch).read())

    entry = cache.get_or_make(
        MODULES, key_of(key, prefix), make, f"{header}, precompiled", lambda e: e.startswith(state)
    )
    cache.trim()
    if len(entry) == len(state):
        raise TextNeededError("the compiler has warnings or errors for it")
    write_to(pch, memoryview(entry)[len(state) :])
    del entry  # it is large, and the pass needs the memory
    write_text(after := f"{folder}/tail.h", tail)
    # The survey has compared the files. The compiler would look for prefix.h too.
    words, at = (
        ["-include-pch", pch, "-fno-validate-pch", "-include", after],
        command.index("-include"),
    )
    rest = command[at:] if is_device else command[at + 2 :]
    if run(without([*command[:at], *words, *rest], [_HOST_HEADER])):
        return False
    if _DEPENDENCY_FILE in command:
        path = command[command.index(_DEPENDENCY_FILE) + 1]
        write_text(path, depfile.filtered(read_text(path), lambda each: not is_scratch(each)))
    return True


def _survey(shared: Command, header: str, folder: str, cache: Cache, key: str) -> Survey:
    def make() -> bytes:
        return json.dumps(header_survey.take(shared, header, folder)).encode()

    def is_current(entry: bytes) -> bool:
        return Survey(*json.loads(entry)).is_current()

    return Survey(*json.loads(cache.get_or_make(RECORDS, key, make, header, is_current)))


def _device_texts(survey: Survey) -> tuple[str, str]:
    """Return the text to precompile for a device pass, and the text to read after that."""
    if not survey.leading:
        raise TextNeededError("it has other code, or macros that matter, before <sycl/sycl.hpp>")
    names = ("before.h", "after.h", "aspects.h")
    before, after, aspects = (read_text(f"{HOOKS}/precompiled/{name}") for name in names)
    return before + survey.leading, after + aspects * ("sycl.hpp" in survey.leading)


def _host_texts(command: Command, header: str, survey: Survey) -> tuple[str, str]:
    """Return the same for a host pass, whose integration header would have come first."""
    integration = read_text(command[command.index(_HOST_HEADER) + 1])
    opening = integration_header.opening(integration, survey.class_names)
    if opening is None:
        raise TextNeededError("the source registers a device global or a free function kernel")
    return f'{opening}#include "{os.path.abspath(header)}"\n', integration
