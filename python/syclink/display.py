"""Finds the terminal or the log that a build's user is watching, and writes progress there."""

import os
import signal
import stat

from syclink import process

# Programs that keep a command's output until it ends, and the descriptor that they then print to.
_HOLDERS = {"ninja": 1, "ninja-build": 1, "samu": 1, "make": 2, "gmake": 2}
_STANDARD_ERROR = 2


class Display:
    """Our standard error or, if a build tool holds that back, the build tool's own output."""

    def __init__(self) -> None:
        self._descriptor = _open_past_holders()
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


def _open_past_holders() -> int:
    """Follow standard error through the build tools above us, and open where it ends up."""
    owner, number = os.getpid(), _STANDARD_ERROR
    ancestor: int | None = os.getppid()
    try:
        while ancestor:
            if passed_to := _passes_on(ancestor, os.readlink(f"/proc/{owner}/fd/{number}")):
                owner, number = ancestor, passed_to
            ancestor = process.parent_of(ancestor)
        if owner != os.getpid() and _can_share(owner, number):
            flags = os.O_WRONLY | os.O_APPEND | os.O_NOCTTY | os.O_NONBLOCK
            return os.open(f"/proc/{owner}/fd/{number}", flags)
    except OSError:
        pass
    return _STANDARD_ERROR


def _passes_on(ancestor: int, stream: str) -> int | None:
    """Return the descriptor that a process prints to, if it is a build tool that holds `stream`."""
    try:
        with open(f"/proc/{ancestor}/comm", errors="replace") as file:
            number = _HOLDERS.get(file.read().strip())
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
    """Say whether a second writer is safe: in a file, one that does not append would overwrite."""
    if not stat.S_ISREG(os.stat(f"/proc/{owner}/fd/{number}").st_mode):
        return True
    with open(f"/proc/{owner}/fdinfo/{number}") as file:
        flags = next(line.split()[1] for line in file if line.startswith("flags:"))
    return bool(int(flags, 8) & os.O_APPEND)
