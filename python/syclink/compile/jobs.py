"""Runs the steps of a compile as child processes, and buffers their output to print it in order."""

import os
import signal
import sys
import time
from collections.abc import Callable, Sequence

from syclink import log, process
from syclink.linkline import response
from syclink.resources.allocator import tuned_environment

FAILED_ABNORMALLY = 125
"""The status of a job that crashed, or that failed in a way that the driver should report."""


def run_commands(commands: Sequence[list[str]]) -> int:
    """Run commands until one fails. Return 0, 1 for a compile error, or FAILED_ABNORMALLY."""
    for command in commands:
        is_pass = "-cc1" in command
        words = response.fit(command[:1], command[1:]) if is_pass else command
        if status := process.call(words, tuned_environment() if is_pass else None):
            return 1 if status == 1 and is_pass else FAILED_ABNORMALLY
    return 0


def capture_pass(command: list[str]) -> process.Result:
    """Run a pass, and keep what it prints."""
    return process.capture(response.fit(command[:1], command[1:]), tuned_environment())


def discard_output() -> None:
    """Forget what the job that calls this has printed."""
    for stream in (sys.stdout, sys.stderr):
        stream.flush()
        os.ftruncate(stream.fileno(), 0)


class Job:
    """Work that may start once the jobs that it `needs` have succeeded."""

    def __init__(self, name: str, work: Callable[[], int], needs: Sequence["Job"] = ()) -> None:
        self.name, self.work, self.needs = name, work, needs
        self.must_wait: Callable[[], bool] = bool
        """Says whether the job has to wait for something besides what it `needs`."""
        self.process = 0
        """The child's PID while it runs."""
        self.status: int | None = None
        self._streams: list[int] = []
        self._started = 0.0

    @property
    def is_ready(self) -> bool:
        is_waiting = not self.process and self.status is None
        return is_waiting and all(each.status == 0 for each in self.needs) and not self.must_wait()

    def start(self) -> None:
        """Fork a child that does the work. The caller must have no other threads."""
        self._streams = [process.memory_file(), process.memory_file()]
        self._started = time.monotonic()
        log.write("compile", f"start {self.name}")
        self.process = os.fork()
        if self.process == 0:
            status = FAILED_ABNORMALLY
            try:
                signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
                for number, stream in enumerate(self._streams, 1):
                    os.dup2(stream, number)
                status = self.work()
                sys.stdout.flush()
                sys.stderr.flush()
            except Exception as error:  # the driver then runs the compile
                log.write("compile", f"{self.name} failed: {error!r}")
            finally:
                os._exit(status)

    def poll(self) -> None:
        """Record the job's status, if it has ended."""
        if self.process and (ended := os.waitpid(self.process, os.WNOHANG))[0]:
            self.process, self.status = 0, os.waitstatus_to_exitcode(ended[1])
            log.write("compile", f"end {self.name}, after {time.monotonic() - self._started:.2f} s")

    def cancel(self) -> None:
        """Stop the job and forget its result, so that it can start again."""
        if self.process:
            os.kill(self.process, signal.SIGTERM)
            os.waitpid(self.process, 0)
        self.process, self.status = 0, None

    def print_output(self) -> None:
        for stream, own in zip(self._streams, (sys.stdout, sys.stderr), strict=True):
            own.buffer.write(process.content_of(stream))
            own.flush()
