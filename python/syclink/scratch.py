"""Creates temporary folders, and cleans up those that a killed link left behind.

Every link needs one, so this avoids tempfile and imports shutil late: both are slow to import.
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
        # Pad the pid to a fixed width, since even a path's length can affect a tool's output.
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
    except OSError:  # already locked, or a network file system that cannot lock a folder
        return False
    return True


def _sweep(parent: str) -> None:
    """Remove abandoned folders: those whose process is gone, and that no machine has locked."""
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
