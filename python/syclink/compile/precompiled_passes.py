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
from syclink.compile.known_headers import has_known_headers
from syclink.compile.steps import FOOTER, HEADER, value_of, without
from syclink.formats.files import read_text, write_text
from syclink.linkline import depfile
from syclink.linkline.handover import HOOKS
from syclink.scratch import is_scratch, new_folder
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
    """Run a pass, with its precompiled header if it has one that is safe. Return its status."""
    included = (value for word, value in pairwise(command) if word == "-include")
    header = next(filter(precompiled_headers.is_precompiled, included), None)
    if header is None or "-cc1" not in command:
        return run(command)
    forced, status = _ForcedHeader(command, header, new_folder(folder), cache), 0
    reader = "the device pass" if forced.is_for_device else "the host pass"
    try:
        if run(forced.precompiled()):
            discard_output()  # an error is then reported just as the driver reports it
            raise TextNeededError("the source does not compile with it precompiled")
        log.write("compile", f"{reader} has {header} precompiled")
    except TextNeededError as error:
        precompiled_headers.explain_text(header, reader, str(error))
        status = run(forced.as_text())
    if _DEPENDENCY_FILE in command and os.path.isfile(path := value_of(command, _DEPENDENCY_FILE)):
        text = depfile.filtered(read_text(path), lambda each: not is_scratch(each))
        write_text(path, depfile.with_prerequisites(text, forced.files, "-MP" in command))
    return status


class _ForcedHeader:
    """Makes the commands that give one pass its header. Their files go into `folder`."""

    def __init__(self, command: Command, header: str, folder: str, cache: Cache) -> None:
        self._command, self._header, self._folder, self._cache = command, header, folder, cache
        self.is_for_device = "-fsycl-is-device" in command
        self.files: list[str] = []
        """More dependencies: a precompiled header forgets the files that it only tested for."""
        self._shared = without(command[:-1], _OF_ONE_SOURCE, _OF_ONE_SOURCE_JOINED)
        self._key = key_of(
            "precompiled", file_stamp(command[0]), os.getcwd(), header, *self._shared
        )

    def as_text(self) -> Command:
        if _HOST_HEADER not in self._command:
            return self._command
        return self._starting_with("-include", self._file("opening.h", self._opening(None)))

    def precompiled(self) -> Command:
        """Return the command, or raise TextNeededError if it is not shown to be safe."""
        if not has_known_headers(self._command):
            raise TextNeededError("this release of the compiler is not known to allow it")
        if "-imacros" in self._command or value_of(self._command, "-include") != self._header:
            raise TextNeededError("another forced header comes before it")
        survey = self._survey()
        if survey.obstacle:
            raise TextNeededError(survey.obstacle)
        self.files = survey.files if "-sys-header-deps" in self._command else []
        return self._for_device(survey) if self.is_for_device else self._for_host(survey)

    def _for_device(self, survey: Survey) -> Command:
        if not survey.leading:
            raise TextNeededError("other code, or a macro that matters, precedes <sycl/sycl.hpp>")
        names = ("before.h", "after.h", "aspects.h")
        before, after, aspects = (read_text(f"{HOOKS}/precompiled/{name}") for name in names)
        # The host's pass does without this flag, which would change its object.
        flags = self._flags_for(before + survey.leading, survey, "-fpch-instantiate-templates")
        tail = self._file("after.h", after + aspects * ("sycl.hpp" in survey.leading))
        return self._starting_with(*flags, "-include", tail)

    def _for_host(self, survey: Survey) -> Command:
        text = f'{self._opening(survey.class_names)}#include "{os.path.abspath(self._header)}"\n'
        at = self._command.index("-include")
        *words, source = without([*self._command[:at], *self._command[at + 2 :]], [_HOST_HEADER])
        # With a precompiled header, the pass would ignore its own flag for the integration header.
        integration = "-include", value_of(self._command, _HOST_HEADER)
        return [*words, *self._flags_for(text, survey), *integration, source]

    def _opening(self, class_names: list[str] | None) -> str:
        header = read_text(value_of(self._command, _HOST_HEADER))
        return integration_header.opening(header, class_names)

    def _starting_with(self, *flags: str) -> Command:
        at = self._command.index("-include")
        return [*self._command[:at], *flags, *self._command[at:]]

    def _file(self, name: str, text: str) -> str:
        """Write a header. Its temporary path stays out of debug information."""
        write_text(path := f"{self._folder}/{name}", f'#line 1 "syclink/{name}"\n{text}')
        return path

    def _survey(self) -> Survey:
        def make() -> bytes:
            return json.dumps(header_survey.take(self._shared, self._header, self._folder)).encode()

        def is_current(entry: bytes) -> bool:
            return Survey(*json.loads(entry)).is_current()

        entry = self._cache.get_or_make(RECORDS, self._key, make, self._header, is_current)
        return Survey(*json.loads(entry))

    def _flags_for(self, text: str, survey: Survey, *flags: str) -> Command:
        """Precompile a text, unless the cache has it. Return the flags that use the result."""
        path, cache = f"{self._folder}/header.pch", self._cache

        def make() -> bytes:
            # The result holds its files' text, since ours is gone when another compile uses it.
            words = [*self._shared, *flags, "-emit-pch", "-fmodules-embed-all-files", "-o", path]
            result = capture_pass([*words, "-x", "c++-header", self._file("before.h", text)])
            stored = "" if result.status or result.messages else cache.put_file(MODULES, path)
            return f"{survey.state} {stored}".encode()

        def take(entry: bytes) -> bool:
            state, _, stored = entry.decode().partition(" ")
            is_current = state == survey.state
            return is_current and (not stored or cache.link_to_file(MODULES, stored, path))

        key, what = key_of(self._key, text), f"{self._header}, precompiled"
        stored = cache.get_or_make(RECORDS, key, make, what, take).partition(b" ")[2]
        cache.trim()
        if not stored:
            raise TextNeededError("the compiler has warnings or errors for it")
        return ["-include-pch", path, "-fno-validate-pch"]  # the survey has compared the files
