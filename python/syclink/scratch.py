"""Temporary folders that go away even after a link was killed."""

import contextlib
import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator

from syclink.process import parent_of

_PREFIX = ".syclink-"


@contextlib.contextmanager
def scratch_folder(parent: str | None = None) -> Iterator[str]:
    parent = os.path.abspath(parent or tempfile.gettempdir())
    _sweep(parent)
    path = tempfile.mkdtemp(prefix=f"{_PREFIX}{os.getpid()}-", dir=parent)
    descriptor = os.open(path, os.O_RDONLY)
    try:
        with contextlib.suppress(OSError):  # some network file systems cannot lock a folder
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)
        os.close(descriptor)


def is_scratch(path: str) -> bool:
    return f"/{_PREFIX}" in path


def write_file(folder: str, name: str, content: bytes) -> str:
    """Write a file that keeps its name, in a subfolder of its own. Returns its path."""
    path = os.path.join(tempfile.mkdtemp(dir=folder), name)
    try:
        with open(path, "wb") as file:
            file.write(content)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    return path


def _sweep(parent: str) -> None:
    """Remove the folders of links that are gone: no such process here, and no lock anywhere."""
    for name in os.listdir(parent):
        owner = name.removeprefix(_PREFIX).partition("-")[0]
        if name.startswith(_PREFIX) and owner.isdigit() and parent_of(int(owner)) is None:
            with contextlib.suppress(OSError):
                descriptor = os.open(os.path.join(parent, name), os.O_RDONLY | os.O_NOFOLLOW)
                try:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(os.path.join(parent, name))
                finally:
                    os.close(descriptor)
