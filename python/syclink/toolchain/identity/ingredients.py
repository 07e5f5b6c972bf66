"""Lists the ingredients of a cache key: everything that determines a pipeline's output.

Files are identified by content, so the key does not depend on where the compiler is installed. Only
paths that are known not to matter are removed. Others, such as those in backend options, stay.
"""

import os
import re
from collections.abc import Container, Iterable, Iterator, Sequence

from syclink.cache.entries import TOOLCHAINS
from syclink.cache.keys import file_stamp, key_of, quick_digest
from syclink.cache.store import Cache
from syclink.driver.line import Argument, flatten, group
from syclink.formats.files import read_text
from syclink.linkline import response
from syclink.toolchain.identity.tool_files import ToolFiles
from syclink.toolchain.probe.compiler import Compiler
from syclink.toolchain.probe.dry_run import DryRun

# These flags either select files, which are hashed instead, or only affect compiling source.
_PATH_FLAGS = (
    *("-B", "--sysroot", "--gcc-toolchain", "--gcc-install-dir", "--config"),
    *("--cuda-path", "--ptxas-path", "--rocm-path", "--rocm-device-lib-path", "--hip-path"),
    *("--hip-device-lib-path", "-I", "-isystem", "-L", "-Wl,"),
    *("-ffile-prefix-map", "-fdebug-prefix-map", "-fmacro-prefix-map", "-fcoverage-prefix-map"),
    *("-ffile-compilation-dir", "-fdebug-compilation-dir", "-fcoverage-compilation-dir"),
)
# The commands compile only bitcode, which needs no header and has its debug information already.
_SOURCE_OPTIONS = (
    *("-fdebug-compilation-dir=", "-fcoverage-compilation-dir=", "-fdebug-prefix-map="),
    *("-fmacro-prefix-map=", "-fcoverage-prefix-map="),
)
_SOURCE_OPTIONS_WITH_VALUE = (
    *("-main-file-name", "-resource-dir", "-dwarf-debug-flags", "-isysroot"),
    *("-internal-isystem", "-internal-externc-isystem"),
)
_SMALL_FILE_BYTES = 1 << 20


# The kinds of ingredient, which decide how `--explain` describes a change.
VERSION = "version"
WORDS = "words"
"""The values are flags or variables, so `--explain` can name those added or removed."""
CONTENT = "content"
"""The values are digests, so `--explain` can only say that they changed."""
DERIVED = "derived"
"""The values follow from other ingredients, so they are reported only if nothing else changed."""

Ingredients = dict[str, tuple[str, list[str]]]
"""Maps the name that `--explain` shows to the ingredient's kind and values."""


def ingredients_of(
    compiler: Compiler, run: DryRun, flags: Sequence[Argument], files: ToolFiles
) -> Ingredients:
    """Return the compiler version, flags, commands and file digests of a dry run."""
    configuration = {*compiler.own_files()[1:], *run.configuration}
    known = {*files.read, *files.missing_tools}
    words = (word for command in run.commands for word in _without_paths(command, known))
    found: Ingredients = {
        "the compiler's version": (VERSION, [run.producer]),
        "the driver's commands": (DERIVED, [key_of(*words)]),
        "the compiler's configuration": (CONTENT, [key_of(*_configured_flags(compiler, run))]),
        "flag": (WORDS, [" ".join(flag) for flag in _without_path_flags(flags)]),
    }
    paths = [path for path in files.read if path not in configuration]
    for path, digest in zip(paths, tool_digests(paths, compiler.cache), strict=True):
        _, digests = found.setdefault(f"the toolchain's {os.path.basename(path)}", (CONTENT, []))
        digests += [] if digest in digests else [digest]
    return found


def option_words(compiler: Compiler, run: DryRun, flags: Sequence[Argument]) -> list[str]:
    """List the words of the flags, given or configured, that may name a file for a tool to read."""
    return [*flatten(_without_path_flags(flags)), *_configured_flags(compiler, run)]


def _without_path_flags(flags: Iterable[Argument]) -> list[Argument]:
    return [flag for flag in flags if not flag[0].startswith(_PATH_FLAGS)]


def _configured_flags(compiler: Compiler, run: DryRun) -> Iterator[str]:
    """Yield the flags in the driver's configuration files, except those that hold paths."""
    paths = map(os.path.realpath, (*compiler.own_files()[1:], *run.configuration))
    for path in filter(os.path.isfile, dict.fromkeys(paths)):
        text = re.sub(r"(?m)^\s*#.*", "", read_text(path))
        yield from flatten(_without_path_flags(group(response.split(text))))


def _without_paths(command: list[str], files: Container[str]) -> Iterator[str]:
    """Yield a command's words, reducing the paths in `files` to their base names."""
    words = iter(command)
    for word in words:
        option, equals, value = word.partition("=")
        if word in _SOURCE_OPTIONS_WITH_VALUE:
            next(words, None)
        elif word in files:
            yield os.path.basename(word)
        elif equals and (value in files or option == "--device-lib-dir"):
            yield f"{option}={os.path.basename(value)}"
        elif not word.startswith(_SOURCE_OPTIONS):
            yield word


def tool_digests(paths: list[str], cache: Cache) -> list[str]:
    """Hash a toolchain's files. A large file's digest is cached until its file stamp changes."""

    def digest(path: str) -> str:
        if not os.path.isfile(path) or os.path.getsize(path) < _SMALL_FILE_BYTES:
            return quick_digest(path)
        key = key_of("XXH3", os.path.realpath(path), file_stamp(path))
        what = f"the digest of {path}"
        return cache.get_or_make(
            TOOLCHAINS, key, lambda: quick_digest(path).encode(), what
        ).decode()

    return list(map(digest, paths))
