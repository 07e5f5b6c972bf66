"""Finds the binaries in the files, folders and wheels that a command names."""

import os
import shutil
import zipfile
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from syclink import limits
from syclink.errors import InputError, SyclinkError
from syclink.formats import compression, elf
from syclink.formats.files import View
from syclink.formats.objects import archive
from syclink.scratch import write_file

_ZIP_MAGIC = b"PK"
_PACKED_BINARIES = (elf.MAGIC, archive.MAGICS[0])  # a thin archive could name any file


class Binary(NamedTuple):
    """A file to read. If it came from a wheel, `path` is a temporary copy."""

    path: str
    label: str
    name: str
    """The original file name, by which other files load it."""
    wheel: str = ""

    @classmethod
    def at(cls, path: str) -> "Binary":
        return cls(path, path, os.path.basename(path))


def all_binaries(paths: Sequence[str], scratch: str, purpose: str) -> Iterator[Binary]:
    """Yield the binaries at several paths, or raise "no binaries to `purpose`" if none."""
    is_empty = True
    for path in paths:
        for binary in binaries(path, scratch):
            is_empty = False
            yield binary
    if is_empty:
        raise SyclinkError(f"no binaries to {purpose} in {', '.join(paths)}")


def is_wheel(path: str) -> bool:
    return os.path.isfile(path) and View.of_file(path).startswith(_ZIP_MAGIC)


def binaries(path: str, scratch: str) -> Iterator[Binary]:
    """Yield the binaries at a path. Those in wheels are unpacked into `scratch`."""
    if not os.path.isdir(path):
        if is_wheel(path):
            yield from _in_wheel(path, scratch)
        else:
            yield Binary.at(path)
        return
    for folder, subfolders, names in os.walk(path):
        subfolders.sort()
        for file in (os.path.join(folder, name) for name in sorted(names)):
            if os.path.islink(file) or not os.path.isfile(file):
                continue
            if file.endswith(".whl"):
                yield from _in_wheel(file, scratch)
            elif _is_product(View.of_file(file)):
                yield Binary.at(file)


def _is_product(view: View) -> bool:
    """Say whether a file is a program or a library. Objects are checked only once linked."""
    is_linked = view.size >= elf.HEADER.size and elf.is_native(view)
    is_linked = is_linked and view.number(16, 2) in (elf.EXECUTABLE, elf.SHARED)
    return is_linked or view.startswith(archive.MAGICS)


def _in_wheel(path: str, scratch: str) -> Iterator[Binary]:
    budget = limits.WHEEL_BYTES
    try:
        with zipfile.ZipFile(path) as wheel:
            for member in wheel.infolist():
                label = f"{path}!{member.filename}"
                with wheel.open(member) as source:
                    start = source.read(8)
                    if not start.startswith(_PACKED_BINARIES):
                        continue
                    if member.file_size > budget:
                        raise compression.too_large(label, budget)
                    budget -= member.file_size
                    # Use a fixed name, because the member's own could escape the folder.
                    copy = write_file(scratch, "binary", start)
                    with open(copy, "ab") as file:
                        shutil.copyfileobj(source, file)
                if _is_product(View.of_file(copy, label)):
                    yield Binary(copy, label, os.path.basename(member.filename), path)
    except (SyclinkError, OSError):
        raise
    except Exception as error:  # each of zipfile's decompressors has errors of its own
        raise InputError(path, f"not a readable wheel ({error})") from None
