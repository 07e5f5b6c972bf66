"""Finds the terminal or the log that a build's user is watching, and writes progress there."""

import os
import signal
import stat

from syclink import process
from syclink.formats.files import read_text

# Build tools that buffer a command's output until it ends, and the descriptor they then print to.
_BUFFERING_TOOLS = {"ninja": 1, "ninja-build": 1, "samu": 1, "make": 2, "gmake": 2}
_STANDARD_ERROR = 2


class Display:
    """Writes to standard error or, if a build tool buffers that, to the tool's own output."""

    def __init__(self) -> None:
        self._descriptor = _open_unbuffered_stream()
        self.is_terminal = os.isatty(self._descriptor) and os.environ.get("TERM") != "dumb"
        self._has_line = False

    def show(self, line: str) -> None:
        """Replace the line on a terminal, or add one to a log."""
        if self.is_terminal:
            width = os.get_terminal_size(self._descriptor).columns or 80
            self._write(f"\r{line[: width - 1]}\x1b[K")
            self._has_line = True
        else:
            self._write(f"{line}\n")

    def erase(self) -> None:
        if self._has_line:
            self._write("\r\x1b[K")
            self._has_line = False

    def _write(self, text: str) -> None:
        # Ninja runs commands in the background, where `stty tostop` would stop one that writes.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTOU])
        try:
            os.write(self._descriptor, os.fsencode(text))
        except OSError:
            pass  # nobody is reading
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _open_unbuffered_stream() -> int:
    """Follow standard error through the build tools that run us, and open its destination."""
    owner, number = os.getpid(), _STANDARD_ERROR
    ancestor: int | None = os.getppid()
    try:
        while ancestor:
            if passed_to := _forwarding_descriptor(
                ancestor, os.readlink(f"/proc/{owner}/fd/{number}")
            ):
                owner, number = ancestor, passed_to
            ancestor = process.parent_of(ancestor)
        if owner != os.getpid() and _can_share(owner, number):
            flags = os.O_WRONLY | os.O_APPEND | os.O_NOCTTY | os.O_NONBLOCK
            return os.open(f"/proc/{owner}/fd/{number}", flags)
    except OSError:
        pass
    return _STANDARD_ERROR


def _forwarding_descriptor(ancestor: int, stream: str) -> int | None:
    """Return the descriptor to which a process prints `stream`, if it is a buffering tool."""
    try:
        number = _BUFFERING_TOOLS.get(read_text(f"/proc/{ancestor}/comm").strip())
        names = os.listdir(f"/proc/{ancestor}/fd") if number else []
    except OSError:
        return None
    held = set()
    for name in names:
        try:
            if os.readlink(f"/proc/{ancestor}/fd/{name}") == stream:
                held.add(int(name))
        except OSError:
            continue
    return number if held and min(held) > _STANDARD_ERROR else None


def _can_share(owner: int, number: int) -> bool:
    """Say whether a second writer is safe. In a file, the owner must append or it overwrites us."""
    if not stat.S_ISREG(os.stat(f"/proc/{owner}/fd/{number}").st_mode):
        return True
    flags = read_text(f"/proc/{owner}/fdinfo/{number}").partition("flags:")[2].split()[0]
    return bool(int(flags, 8) & os.O_APPEND)
