"""Works around Meson's handling of Syclink's flags and of shared libraries' device code."""

import contextlib
import json
import os
import re
from pathlib import Path

from syclink.cache.keys import file_digest
from syclink.driver.line import DriverLine, flatten
from syclink.driver.runtime_names import SYCL_LIBRARY
from syclink.errors import UsageError
from syclink.frontend.build_flags import consumer_flags
from syclink.linkline import handover
from syclink.linkline.options import BUILD_TARGETS, COMPATIBLE_WITH, LinkOptions, driver_flag
from syclink.targets.target import SPIR64

OWN_TARGETS_FILE = "syclink-project-has-targets"
"""Exists in a build tree whose project passes -fsycl-targets itself."""

_RUNTIME_LINK = re.compile(rf"/module/runtime[^/]*(/{re.escape(SYCL_LIBRARY)})?$")


def write_if_changed(file: Path, text: str) -> None:
    """Write an input of the build. An equal one keeps its time, and so rebuilds nothing."""
    if not file.exists() or file.read_text() != text:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)


def force_relink_of_consumers(library: str) -> None:
    """Add a line to Meson's record of a library's symbols, so that Meson takes them for changed.

    Meson relinks consumers only when the symbols change. Without guards, an edit to device code
    does not change them.
    """
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        record = f"{library}.p/{os.path.basename(library)}.symbols"
        with open(os.open(record, os.O_WRONLY | os.O_APPEND), "w") as file:
            file.write("its device code has changed\n")


def with_default_targets(chosen: LinkOptions) -> LinkOptions:
    """Let a dependency that names no targets stand for spir64, unless the project has its own."""
    if os.path.exists(OWN_TARGETS_FILE):  # Meson links in the build tree's top folder
        return chosen
    empty, default = BUILD_TARGETS.word(""), BUILD_TARGETS.word(str(SPIR64))
    return LinkOptions(default if word == empty else word for word in chosen.words)


def with_earlier_builds_tracked(given: LinkOptions) -> LinkOptions:
    """Make each --compatible-with absolute, and add a digest of its file to the link's flags.

    A Meson dependency cannot make a link depend on a file, but Ninja relinks when flags change.
    """
    words = []
    for name in given.compatible_with:
        path = Path(os.environ.get("MESON_SOURCE_ROOT", ""), name).absolute()
        if not path.is_file():
            raise UsageError(f"--compatible-with names {path}, which is not a file")
        digest = file_digest(str(path))[:16]
        # The digest travels as a macro definition, which has no effect on a link.
        words += [COMPATIBLE_WITH.word(str(path)), driver_flag((f"-DSYCLINK_EARLIER_{digest}",))]
    return given.without(COMPATIBLE_WITH).plus(*words)


def clean_pkgconfig_files(build_root: str) -> None:
    """In the pkg-config files that Meson wrote, replace machine-specific flags by portable ones."""
    installed = json.loads(Path(build_root, "meson-info/intro-installed.json").read_text())
    for file in map(Path, installed):
        if file.suffix == ".pc" and file.is_relative_to(build_root) and file.is_file():
            text = file.read_text(errors="surrogateescape")
            clean = re.sub(
                r"^((?:Libs|Cflags)[\w.]*:)(.*(?:/hooks/|-DSYCLINK_).*)", _cleaned, text, flags=re.M
            )
            if clean != text:
                file.write_text(clean, errors="surrogateescape")


def _cleaned(field: re.Match[str]) -> str:
    line = DriverLine(["c++"], re.findall(r"(?:\\.|\S)+", field[2]))
    ours = LinkOptions(handover.options_among(line.flags))
    kept = [
        argument
        for argument in line.arguments
        if not (handover.is_ours(argument[0]) or line.is_for_device_link(argument))
        and not _RUNTIME_LINK.search(argument[0])
    ]
    return " ".join((field[1], *flatten(kept), *(consumer_flags(ours) if ours.words else ())))
