"""Writes files below a folder that several links, and several users, may use at once."""

import os
import stat
from collections.abc import Callable


class Folder:
    """A cache's folder. If others may write to it, new files in it inherit its group and mode."""

    def __init__(self, path: str) -> None:
        self.path = path

    def write(self, path: str, *parts: bytes) -> None:
        """Write a file atomically."""
        partial = f"{path}.{os.urandom(6).hex()}.partial"
        try:
            with open(self._create(partial), "wb") as file:
                file.writelines(parts)
            os.replace(partial, path)
        except BaseException:
            attempt(os.unlink, partial)
            raise

    def lock(self, path: str) -> int | None:
        """Lock a file and return its descriptor, or None where it cannot be written."""
        import fcntl

        while True:
            descriptor = None
            try:
                descriptor = self._create(path)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
                if os.fstat(descriptor).st_nlink:  # 0 if the last holder has removed the file
                    return descriptor
                os.close(descriptor)
            except OSError:
                if descriptor is not None:
                    os.close(descriptor)
                return None

    def _create(self, path: str) -> int:
        self._make_folders(os.path.dirname(path))
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        self._share(descriptor, 0o666)
        return descriptor

    def _make_folders(self, path: str) -> None:
        if len(path) <= len(self.path):
            os.makedirs(path, exist_ok=True)
        elif not os.path.isdir(path):
            self._make_folders(os.path.dirname(path))
            try:
                os.mkdir(path)
            except FileExistsError:
                return
            self._share(path, 0o777 | stat.S_ISGID)  # not sticky: any user may evict any entry

    def _share(self, made: str | int, bits: int) -> None:
        top = os.stat(self.path)
        if top.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
            attempt(os.chown, made, -1, top.st_gid)
            attempt(os.chmod, made, top.st_mode & bits)


def attempt(action: Callable[..., object], *arguments: object) -> None:
    """Call a function, and ignore an OSError."""
    try:  # noqa: SIM105 - importing contextlib would slow every link
        action(*arguments)
    except OSError:
        pass
