"""A client for the jobserver of make and Ninja."""

import contextlib
import os
import re
import stat
from collections.abc import Iterator, Mapping

from syclink.formats.files import read_text
from syclink.process import parent_of

_MAKES = ("make", "gmake")


class Jobserver:
    """A connection to a jobserver. We may run one job, plus one for each token that we hold."""

    def __init__(self, reader: int, writer: int) -> None:
        self._reader = reader
        self._writer = writer
        self._tokens: list[bytes] = []

    @classmethod
    def connect(cls, environment: Mapping[str, str]) -> "Jobserver | None":
        """Open the jobserver that MAKEFLAGS names, if there is one and it can be reached."""
        flags = environment.get("MAKEFLAGS", "")
        offers = re.findall(r"--jobserver-(?:auth|fds)=(?!-)((?:\\.|\S)+)", flags)
        for paths in _candidates(offers[-1]) if offers else ():
            with contextlib.suppress(OSError, ValueError):
                reader, writer = map(os.stat, paths)
                if stat.S_ISFIFO(reader.st_mode) and os.path.samestat(reader, writer):
                    # Reopen the pipe, so that O_NONBLOCK does not affect the others that use it.
                    descriptor = os.open(paths[0], os.O_RDONLY | os.O_NONBLOCK)
                    return cls(descriptor, os.open(paths[1], os.O_WRONLY))
        return None

    def hold(self, count: int) -> bool:
        """Release or try to acquire tokens until we hold `count`. Say whether that succeeded."""
        while len(self._tokens) > count:
            os.write(self._writer, self._tokens.pop())
        while len(self._tokens) < count:
            try:
                token = os.read(self._reader, 1)
            except BlockingIOError:
                return False
            if not token:
                return False
            self._tokens.append(token)
        return True

    def close(self) -> None:
        self.hold(0)
        os.close(self._reader)
        os.close(self._writer)


def _candidates(offer: str) -> Iterator[list[str]]:
    """Yield the paths at which the two ends of a jobserver's pipe may be."""
    if offer.startswith("fifo:"):
        yield [re.sub(r"\\(.)", r"\1", offer.removeprefix("fifo:"))] * 2
        return
    # Before 4.4, make uses an anonymous pipe, and closes it in commands not marked as recursive,
    # such as all of CMake's. make itself still has the descriptors open, so find them in /proc.
    owner: int | None = os.getpid()
    while owner:
        with contextlib.suppress(OSError):
            if owner == os.getpid() or read_text(f"/proc/{owner}/comm").startswith(_MAKES):
                yield [f"/proc/{owner}/fd/{number}" for number in offer.split(",")]
        owner = parent_of(owner)
