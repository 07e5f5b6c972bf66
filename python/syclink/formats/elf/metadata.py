"""Reads an ELF file's dynamic section and symbol versions, with pyelftools.

Most links need none of these, so pyelftools is imported only when one is read.
"""

import contextlib
import io
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from syclink.formats.files import View

FIRST_NAMED_VERSION = 2
"""Version numbers 0 and 1 stand for "local" and "global"."""
_MAX_VERSIONS = 1 << 15  # a damaged count must not make us loop


class Dependencies(NamedTuple):
    """What a linked file's dynamic section says about the libraries that it loads."""

    soname: str
    needed: list[str]
    run_path: list[str]


@contextlib.contextmanager
def _opened(view: View) -> Iterator[Any]:
    from elftools.elf.elffile import ELFFile

    whole_file = view.path and view.size == len(view.buffer)
    with open(view.path, "rb") if whole_file else io.BytesIO(view.read()) as stream:
        try:
            yield ELFFile(stream)
        except Exception as error:  # pyelftools raises errors of many kinds for a damaged file
            raise view.damaged(str(error) or type(error).__name__) from None


def read_dependencies(view: View) -> Dependencies:
    """Read a linked file's soname, needed libraries and run path."""
    soname, needed, run_path = "", [], []
    with _opened(view) as file:
        for section in file.iter_sections("SHT_DYNAMIC"):
            for tag in section.iter_tags():
                if tag["d_tag"] == "DT_NEEDED":
                    needed.append(tag.needed)
                elif tag["d_tag"] == "DT_SONAME":
                    soname = tag.soname
                elif tag["d_tag"] in ("DT_RPATH", "DT_RUNPATH"):
                    run_path += getattr(tag, tag["d_tag"][3:].lower()).split(":")
    return Dependencies(soname, needed, run_path)


def read_versions(view: View) -> tuple[dict[int, str], dict[int, str]]:
    """Return the symbol versions that a file defines, and those that it needs, by number."""
    with _opened(view) as file:
        defined = (
            (version["vd_ndx"], next(names).name)
            for section in file.iter_sections("SHT_GNU_verdef")
            for version, names in section.iter_versions()
        )
        needed = (
            (version["vna_other"], version.name)
            for section in file.iter_sections("SHT_GNU_verneed")
            for _, versions in section.iter_versions()
            for version in versions
        )
        own = {n: name for n, name in islice(defined, _MAX_VERSIONS) if n >= FIRST_NAMED_VERSION}
        return own, dict(islice(needed, _MAX_VERSIONS))
