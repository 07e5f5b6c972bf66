"""Temporary folders that go away even after a link was killed.

Every link makes one, so tempfile and shutil, which are slow to import, are not used up front.
"""

import fcntl
import os

from syclink.process import parent_of

_PREFIX = ".syclink-"


class Scratch:
    """A temporary folder for a `with` block, in `parent` or else in TMPDIR."""

    def __init__(self, parent: str = "") -> None:
        chosen = os.environ.get("TMPDIR", "")
        self._parent = os.path.abspath(parent or (chosen if os.path.isdir(chosen) else "/tmp"))

    def __enter__(self) -> str:
        _sweep(self._parent)
        # Of one length in every run, since even that can show in a tool's output.
        self._path = new_folder(self._parent, f"{_PREFIX}{os.getpid():07}-")
        self._descriptor = os.open(self._path, os.O_RDONLY)
        _try_lock(self._descriptor)
        return self._path

    def __exit__(self, *_: object) -> None:
        remove_folder(self._path)
        os.close(self._descriptor)


def new_folder(parent: str, prefix: str = "") -> str:
    """Make a private folder with a random name, and return its path."""
    path = os.path.join(parent, prefix + os.urandom(6).hex())
    os.mkdir(path, 0o700)
    return path


def remove_folder(path: str) -> None:
    try:
        os.rmdir(path)
    except OSError:
        import shutil

        shutil.rmtree(path, ignore_errors=True)


def is_scratch(path: str) -> bool:
    """Say whether a path lies in one of our temporary folders."""
    return f"/{_PREFIX}" in path


def write_file(folder: str, name: str, content: bytes) -> str:
    """Write a file of this name in a new subfolder, and return its path."""
    path = os.path.join(new_folder(folder), name)
    try:
        with open(path, "wb") as file:
            file.write(content)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    return path


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:  # held, or a network file system that cannot lock a folder
        return False
    return True


def _sweep(parent: str) -> None:
    """Remove the folders of links that are gone: no such process here, and no lock anywhere."""
    for name in os.listdir(parent):
        owner = name.removeprefix(_PREFIX).partition("-")[0]
        if name.startswith(_PREFIX) and owner.isdecimal() and parent_of(int(owner)) is None:
            path = os.path.join(parent, name)
            try:
                descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_DIRECTORY)
            except OSError:
                continue
            if _try_lock(descriptor):
                remove_folder(path)
            os.close(descriptor)
