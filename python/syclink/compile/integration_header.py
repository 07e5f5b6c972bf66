"""Finds and edits the integration header, in which a device pass describes its kernels."""

import glob
import os
from collections.abc import Collection, Iterable
from itertools import pairwise
from typing import NamedTuple

from syclink import patterns
from syclink.driver.line import DriverLine
from syclink.toolchain.probe.dry_run import TEMPORARY

_IMAGE = "--image=file="
_LOCATION = patterns.deferred(r"(?m)^#ifndef NDEBUG\n +return .*;\n#else$")
_DECLARATIONS = "// Forward declarations of templated kernel function types:"
_DECLARED_CLASS = patterns.deferred(
    r"(?m)^(?:.*namespace .*\n)?(?:class|struct|union) (\w+);\n(?:}+\n)?"
)
_KERNEL = patterns.deferred(
    r'getName\(\) { return "(.*)"; }(?s:.*?)getFileName\(\) {\n#ifndef NDEBUG\n +return "(.*)";'
    r"(?s:.*?)getLineNumber\(\) {\n#ifndef NDEBUG\n +return (\d+);"
    r"(?s:.*?)getColumnNumber\(\) {\n#ifndef NDEBUG\n +return (\d+);"
)


class Place(NamedTuple):
    """Where a kernel's function object is defined."""

    file: str
    """The file's name, without its folder."""
    line: str
    column: str


def places_in(header: str) -> dict[str, Place]:
    """Map each kernel that a header describes to the place of its function object."""
    found = (_KERNEL.search(each) for each in header.split("template <> struct KernelInfo"))
    return {match[1]: Place(*match.groups()[1:]) for match in found if match}


def first_image(packager_arguments: list[str]) -> str:
    """Return the path of the first file that the packager is to pack, or ""."""
    images = (word.removeprefix(_IMAGE) for word in packager_arguments if word.startswith(_IMAGE))
    return next(images, "").partition(",triple=")[0]


def find(image: str, line: DriverLine) -> str | None:
    """Find the header beside an image, among the driver's temporary files, if exactly one fits."""
    sources = [line.arguments[index][0] for index in line.sources()]
    if not image or len(sources) != 1:
        return None
    stem = os.path.splitext(os.path.basename(sources[0]))[0]
    found = glob.glob(glob.escape(os.path.join(os.path.dirname(image), stem)) + "-header-*.h")
    return found[0] if len(found) == 1 else None


def add_dependencies(header: str, files: Iterable[str]) -> None:
    """Add files to the host pass's dependency file, which lists all that `__has_include` finds."""
    paths = map(os.path.abspath, files)
    names = (f"<{path}>" if '"' in path else f'"{path}"' for path in paths)
    with open(header, "ab") as file:
        file.write(os.fsencode("".join(f"\n#if __has_include({n})\n#endif\n" for n in names)))


def without_unused_locations(header: str, host_pass: list[str]) -> str:
    """Remove kernels' source locations if NDEBUG disables them, so that moved lines still match."""
    pairs = list(pairwise(host_pass))
    # Any other mention, such as -UNDEBUG, may take the definition back.
    mentions = {(a, b.partition("=")[0]) for a, b in pairs if "NDEBUG" in b}
    included = (b for a, b in pairs if a in ("-include", "-imacros", "-include-pch"))
    if mentions != {("-D", "NDEBUG")} or any(TEMPORARY not in b for b in included):
        return header
    return _LOCATION.sub("#ifndef NDEBUG\n#error\n#else", header)


def opening(header: str, class_names: Collection[str] | None) -> str:
    """Return a header's macros, and its declarations of these or all classes that name kernels.

    A `class Name` in a function is a valid kernel name only after those. The compiler reads them
    after any forced header, but a header that a source would include needs them first.
    """
    start, mark, rest = header.partition(_DECLARATIONS)
    declared = _DECLARED_CLASS.finditer(rest.partition("kernel_names[]")[0])
    wanted = (each[0] for each in declared if class_names is None or each[1] in class_names)
    return start + "".join(sorted(wanted)) if mark else ""
