"""Lists what a precompiled header reads, and tells when it would read anything else."""

import os
import time
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from syclink import patterns
from syclink.cache.keys import file_stamp, key_of
from syclink.compile.jobs import capture_pass
from syclink.compile.known_headers import include_folders
from syclink.formats.files import read_text, write_text
from syclink.linkline import depfile
from syclink.toolchain.probe.dry_run import Command

_ASKED_FOR = patterns.deferred(r'__has_include(?:_next)?\s*\(\s*[<"]([^">\n]+)')
_OF_ONE_COMPILE = patterns.deferred(r"__(?:DATE|TIME|TIMESTAMP|BASE_FILE|INCLUDE_LEVEL)__")
_CLASS_NAME = patterns.deferred(r"\b(?:class|struct|union)\s+(\w+)\s*[,>*&)]")
_LINE_MARKER = patterns.deferred(r'# \d+ "(.*)"( [12])?')
_KNOWN_HEADER = patterns.deferred(
    r"/(?:(?:sycl|CL)/sycl\.hpp|(?:c\+\+/[\d.v/]*|stl_wrappers/)\w+|include/(?:assert|ctype|errno"
    r"|float|inttypes|limits|math|stdarg|stddef|stdint|stdio|stdlib|string|time|unistd)\.h)$"
)
_NO_CODE = ("#define", "#undef", "#pragma clang system_header", "#pragma GCC system_header")


class Survey(NamedTuple):
    """What the preprocessor found in a header."""

    files: list[str]
    folders: list[str]
    """Where a header may be looked for."""
    names: list[str]
    """The names that were looked for there."""
    class_names: list[str]
    """The names that follow `class` in a type, as a kernel's name does."""
    leading: str
    """The lines that include the standard and SYCL headers that come before all other code."""
    obstacle: str
    """Why the header cannot be precompiled, or ""."""
    state: str

    def is_current(self) -> bool:
        return self.state == _state(self.files, self.folders, self.names)


def take(shared: Command, header: str, folder: str) -> Survey:
    """Preprocess a header with a pass's flags."""
    rules, start = f"{folder}/survey.d", time.time()

    def preprocessed(*headers: str) -> str | None:
        flags = [word for each in headers for word in ("-include", each)]
        flags += ["-dependency-file", rules, "-MT", "header", "-sys-header-deps"]
        result = capture_pass([*shared, *flags, "-E", "-dD", "-dI", "-x", "c++", os.devnull])
        return None if result.status else result.output

    def files_read() -> list[str]:
        return [path for path in depfile.prerequisites(read_text(rules)) if path != os.devnull]

    if (text := preprocessed(header)) is None:
        return Survey([], [], [], [], "", "the preprocessor has errors for it", state="")
    files = files_read()
    folders = sorted({*include_folders(shared), *(os.path.dirname(f) or "." for f in files)})
    starts = [f"{each.rstrip('/')}/" for each in folders]
    names = {path.removeprefix(s) for path in files for s in starts if path.startswith(s)}
    obstacle = ""
    for path in files:
        names.update(_ASKED_FOR.findall(content := read_text(path)))
        if found := _OF_ONE_COMPILE.search(content):
            obstacle = f"{path} has {found[0]}"
    state = _state(files, folders, names)
    if any(os.stat(path).st_ctime >= start for path in files):  # it may include others by now
        state = key_of(state, str(start))
    leading = _leading(text) if "-fsycl-is-device" in shared else ""
    write_text(first := f"{folder}/leading.h", leading)
    is_sycl_late = "sycl.hpp" not in leading and any(f.endswith("/sycl/aspects.hpp") for f in files)
    # The header may define or test a macro, so that including those first changes the code.
    if leading and (is_sycl_late or _lines(preprocessed(first, header) or "") != _lines(text)):
        leading = ""
    # A project's header may have a standard one's name, and so stand in for it.
    if leading and not (preprocessed(first) and _are_compilers({*files_read()} - {first}, shared)):
        leading = ""
    class_names = sorted(set(_CLASS_NAME.findall(text)))
    return Survey(files, folders, sorted(names), class_names, leading, obstacle, state)


def _leading(preprocessed: str) -> str:
    """Return the directives that include known headers, up to the first other code."""
    found, directive, depth = [], "", 0
    for line in preprocessed.split("\n"):
        if marker := _LINE_MARKER.match(line):
            if marker[2] == " 1" and (depth or _KNOWN_HEADER.search(marker[1])):
                found += [] if depth else [directive]
                depth += 1
            elif marker[2] == " 2" and depth:
                depth -= 1
        elif not depth and line.startswith("#include"):
            directive = line.partition(" /*")[0]
        elif not depth and line.strip() and not line.startswith(_NO_CODE):
            break
    return "".join(f"{each}\n" for each in found)


def _are_compilers(headers: Iterable[str], command: Command) -> bool:
    """Say whether all the headers are in the folders that the compiler searches by itself."""
    folders = (value for word, value in pairwise(command) if word.startswith("-internal-"))
    starts = tuple(f"{os.path.realpath(each)}/" for each in folders)
    return all(f"{os.path.realpath(os.path.dirname(each))}/".startswith(starts) for each in headers)


def _lines(preprocessed: str) -> set[str]:
    lines = map(str.strip, preprocessed.split("\n"))
    return {line for line in lines if not line.startswith(("# ", "#include"))}


def _state(files: Iterable[str], folders: Iterable[str], names: Iterable[str]) -> str:
    """Hash the files' stamps, and which folders have which names, since a new file may hide one."""
    by_start: dict[str, list[str]] = {}
    for name in names:
        by_start.setdefault(name.partition("/")[0], []).append(name)
    present: list[str] = []
    for folder in filter(os.path.isdir, folders):
        starts = by_start.keys() & {*os.listdir(folder), ".", ".."}
        paths = (f"{folder}/{name}" for start in starts for name in by_start[start])
        present += filter(os.path.exists, paths)
    return key_of(*map(file_stamp, files), *sorted(present))
