"""Adds dependencies to a compile by editing the integration header that the device pass wrote.

The new offload driver runs its host pass last, so nothing can complete the dependency file
afterwards. But clang does list in it every file that `__has_include` finds.
"""

import glob
import os
from collections.abc import Iterable

from syclink.driver.line import DriverLine

_IMAGE = "--image=file="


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
    paths = map(os.path.abspath, files)
    names = (f"<{path}>" if '"' in path else f'"{path}"' for path in paths)
    with open(header, "ab") as file:
        file.write(os.fsencode("".join(f"\n#if __has_include({n})\n#endif\n" for n in names)))
