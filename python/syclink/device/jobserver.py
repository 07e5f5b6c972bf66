"""A client of the jobserver that make and Ninja offer."""

import os
import re
import stat
from collections.abc import Mapping


class Jobserver:
    """A connection to a jobserver. We may run one job, and one more for each token held."""

    def __init__(self, reader: int, writer: int) -> None:
        self._reader = reader
        self._writer = writer
        self._tokens: list[bytes] = []

    @classmethod
    def connect(cls, environment: Mapping[str, str]) -> "Jobserver | None":
        """Open the jobserver that MAKEFLAGS names, if there is one and it can be reached."""
        flags = environment.get("MAKEFLAGS", "")
        offers = re.findall(r"--jobserver-(?:auth|fds)=((?:\\.|\S)+)", flags)
        if not offers:
            return None
        if offers[-1].startswith("fifo:"):
            paths = [re.sub(r"\\(.)", r"\1", offers[-1].removeprefix("fifo:"))] * 2
        else:
            # Opened anew, so that not blocking is our setting alone.
            paths = [f"/proc/self/fd/{number}" for number in offers[-1].split(",")]
        try:
            # make names its descriptors even to commands for which it has closed them.
            ends = [os.stat(path) for path in paths]
            if len(ends) != 2 or not stat.S_ISFIFO(ends[0].st_mode) or not os.path.samestat(*ends):
                return None
            return cls(
                os.open(paths[0], os.O_RDONLY | os.O_NONBLOCK), os.open(paths[1], os.O_WRONLY)
            )
        except OSError:
            return None

    def hold(self, count: int) -> bool:
        """Give back or try to take tokens until `count` are held. Say whether they are."""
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
