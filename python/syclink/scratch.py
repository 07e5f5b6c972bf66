"""Creates temporary folders, and cleans up those that a killed link left behind.

Every link needs one, so this avoids tempfile and shutil, which are slow to import.
"""

import fcntl
import os

from syclink.process import parent_of

_PREFIX = ".syclink-"
_MARKER = "made-by-syclink-"
"""Starts the name of the file that marks a folder as ours. The folder's inode number ends it."""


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
        os.close(os.open(_marker_of(self._path), os.O_CREAT | os.O_WRONLY))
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
    """Remove a folder with its content, as far as possible. A marker goes last.

    So a later link can finish a partial removal.
    """
    try:
        for entry in sorted(os.scandir(path), key=lambda entry: entry.name.startswith(_MARKER)):
            (remove_folder if entry.is_dir(follow_symlinks=False) else os.unlink)(entry.path)
        os.rmdir(path)
    except OSError:
        pass


def is_scratch(path: str) -> bool:
    """Say whether a path lies in one of our temporary folders."""
    return any(map(_owner, path.split("/")[:-1]))


def write_file(folder: str, name: str, content: bytes) -> str:
    """Write a file of this name in a new subfolder, and return its path."""
    return write_to(os.path.join(new_folder(folder), name), content)


def write_script(folder: str, tool: str, first: str) -> str:
    """Write a wrapper that runs the shell code `first`, then a tool. Return its folder, for -B."""
    import shlex

    text = f'#!/bin/sh\n{first}exec {shlex.quote(tool)} "$@"\n'
    script = write_file(folder, os.path.basename(tool), os.fsencode(text))
    os.chmod(script, 0o700)
    return os.path.dirname(script)


def write_to(path: str, content: bytes | memoryview) -> str:
    """Write a file, and return its path. Any error names the file."""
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


def _owner(name: str) -> int | None:
    """Return the process number in the name of one of our folders, or None for any other name."""
    number, _, random = name.removeprefix(_PREFIX).partition("-")
    is_ours = name.startswith(_PREFIX) and (len(number), len(random)) == (7, 12)
    return int(number) if is_ours and number.isdecimal() else None


def _marker_of(folder: str) -> str:
    return os.path.join(folder, f"{_MARKER}{os.lstat(folder).st_ino}")


def _sweep(parent: str) -> None:
    """Remove our abandoned folders: those whose process is gone, and that no machine has locked."""
    for name in os.listdir(parent):
        if (owner := _owner(name)) and parent_of(owner) is None:
            path = os.path.join(parent, name)
            try:
                os.stat(_marker_of(path))
                descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_DIRECTORY)
            except OSError:
                continue
            if _try_lock(descriptor):
                remove_folder(path)
            os.close(descriptor)
