"""A client for the jobserver of make and Ninja."""

import os
import re
import stat
from collections.abc import Mapping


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
        offers = re.findall(r"--jobserver-(?:auth|fds)=((?:\\.|\S)+)", flags)
        if not offers:
            return None
        if offers[-1].startswith("fifo:"):
            paths = [re.sub(r"\\(.)", r"\1", offers[-1].removeprefix("fifo:"))] * 2
        else:
            # Reopen the pipe, so that O_NONBLOCK does not affect the other processes using it.
            paths = [f"/proc/self/fd/{number}" for number in offers[-1].split(",")]
        try:
            # make names its descriptors in MAKEFLAGS even when it has closed them for a command.
            ends = [os.stat(path) for path in paths]
            if len(ends) != 2 or not stat.S_ISFIFO(ends[0].st_mode) or not os.path.samestat(*ends):
                return None
            return cls(
                os.open(paths[0], os.O_RDONLY | os.O_NONBLOCK), os.open(paths[1], os.O_WRONLY)
            )
        except OSError:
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
