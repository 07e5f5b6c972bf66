"""Provides bounds-checked views into memory-mapped files."""

from __future__ import annotations

import mmap
import os

from syclink.errors import InputError, UsageError

Buffer = bytes | mmap.mmap


def read_text(path: str | os.PathLike[str]) -> str:
    """Read a file whose text may hold paths, which can be any bytes."""
    with open(path, "rb") as file:
        return os.fsdecode(file.read())


def write_text(path: str, text: str) -> None:
    with open(path, "wb") as file:
        file.write(os.fsencode(text))


class View:
    """A byte range of a buffer, with a label that names it in error messages."""

    __slots__ = ("buffer", "label", "path", "size", "start")

    def __init__(self, buffer: Buffer, start: int, size: int, label: str, path: str = "") -> None:
        self.buffer = buffer
        self.start = start
        self.size = size
        self.label = label
        self.path = path  # the file that `buffer` maps, if any

    @classmethod
    def of_file(cls, path: str, label: str = "") -> View:
        """Map a file. Each live mapping holds a file descriptor, so do not keep many."""
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            buffer = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if size else b""
        return cls(buffer, 0, len(buffer), label or path, path)

    @classmethod
    def of_bytes(cls, data: bytes, label: str) -> View:
        return cls(data, 0, len(data), label)

    def _check(self, offset: int, size: int) -> None:
        if offset < 0 or size < 0 or offset + size > self.size:
            raise self.damaged("it points past its own end")

    def part(self, offset: int, size: int, label: str = "") -> View:
        self._check(offset, size)
        return View(self.buffer, self.start + offset, size, label or self.label, self.path)

    def read(self, offset: int = 0, size: int | None = None) -> bytes:
        size = self.size - offset if size is None else size
        self._check(offset, size)
        return self.buffer[self.start + offset : self.start + offset + size]

    def number(self, offset: int, size: int) -> int:
        return int.from_bytes(self.read(offset, size), "little")

    def string(self, offset: int) -> str:
        end = self.find(b"\0", offset)
        if end < 0:
            raise self.damaged("a name has no end")
        return os.fsdecode(self.read(offset, end - offset))

    def find(self, text: bytes, offset: int = 0) -> int:
        if offset > self.size:
            return -1
        found = self.buffer.find(text, self.start + offset, self.start + self.size)
        return found - self.start if found >= 0 else -1

    def startswith(self, prefix: bytes | tuple[bytes, ...]) -> bool:
        return self.read(0, min(self.size, 32)).startswith(prefix)

    def damaged(self, problem: str) -> InputError:
        """Return the error to raise for truncated or corrupt content."""
        return InputError(self.label, f"truncated or corrupt ({problem}); rebuild it")


def refuse_overwriting(output: str, inputs: list[str]) -> None:
    """Raise if the output is one of the inputs."""
    try:
        written = os.stat(output)
    except OSError:
        return
    if any(os.path.samestat(written, os.stat(path)) for path in filter(os.path.isfile, inputs)):
        raise UsageError(f"{output} is both an input and the output")
