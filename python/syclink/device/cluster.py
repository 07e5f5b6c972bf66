"""Decides which units go through the job launcher, and resubmits jobs that were lost."""

import threading
import time
from collections.abc import Callable, Sequence

from syclink.errors import ToolError
from syclink.plan.model import Batch
from syclink.progress import Progress
from syclink.resources import machine
from syclink.scratch import new_folder, remove_folder
from syclink.targets.target import DeviceTarget
from syclink.toolchain.link.launched_jobs import JobLostError, OtherProcessorError, delay_in

_ATTEMPTS = 3
_PAUSE_SECONDS = 1.0
_NEGLIGIBLE_DELAY_SECONDS = 0.5
_SLOW_SECONDS = 5.0  # a unit this slow is sent without weighing the job launcher's delay
_POLL_SECONDS = 0.05

Linked = tuple[bytes, str]
Link = Callable[[Sequence[str], str], Linked]
"""Builds a batch, given the job launcher's command (empty to build locally) and a folder."""


class Cluster:
    """The machines that a link builds on: this one, and the job launcher's if there is one."""

    def __init__(self, launcher: Sequence[str], folder: str, progress: Progress) -> None:
        self._launcher = launcher
        self._folder = folder
        self._progress = progress
        self._cores = machine.cores()
        self._free_cores = threading.Semaphore(self._cores)
        self._lock = threading.Lock()
        self._sent: list[str] = []
        """The folders of the jobs that have been sent and have not finished."""
        self._delay: float | None = None
        self._local_seconds = 0.0
        self._local_targets: set[DeviceTarget] = set()

    def run(self, link: Link, batch: Batch, has_tools: bool) -> Linked:
        """Build a batch. With a job launcher, a local build is an option only if `has_tools`."""
        if not self._launcher or batch[0].finished:
            return self._run_here(link)
        seconds, target = sum(unit.seconds for unit in batch), batch[0].code.target
        may_stay = has_tools and seconds < _SLOW_SECONDS
        stays = has_tools and target in self._local_targets
        if folder := None if stays else self._folder_if_worth_sending(seconds, may_stay):
            try:
                return self._send(link, folder, batch[0].name)
            except OtherProcessorError as error:
                if not has_tools:
                    raise
                self._local_targets.add(target)
                self._progress.note(f"kept {target} on this machine: {error}")
        try:
            with self._free_cores:
                return self._run_here(link)
        finally:
            with self._lock:
                self._local_seconds -= 0 if stays or folder else seconds

    def _run_here(self, link: Link) -> Linked:
        folder = new_folder(self._folder)
        try:
            return link((), folder)
        finally:
            remove_folder(folder)

    def _folder_if_worth_sending(self, seconds: float, may_stay: bool) -> str | None:
        """Return a folder for a job, or None if this machine would finish before that job started.

        The first job measures the job launcher's start-up delay, so quick units wait for that
        result.
        """
        while True:
            with self._lock:
                waited = self._observe()
                here = self._local_seconds / self._cores + seconds
                delay = max(self._delay or 0, waited)
                if may_stay and delay > max(here, _NEGLIGIBLE_DELAY_SECONDS):
                    self._local_seconds += seconds
                    self._progress.note("kept quick units on this machine: jobs are slow to start")
                    return None
                if not may_stay or not self._sent or self._delay is not None:
                    self._sent.append(new_folder(self._folder))
                    return self._sent[-1]
            time.sleep(_POLL_SECONDS)

    def _observe(self) -> float:
        """Record the oldest job's start-up delay, or return its wait so far if it is queued."""
        delay = delay_in(self._sent[0]) if self._sent else None
        if delay and delay.is_over:
            self._delay = delay.seconds
        return delay.seconds if delay and not delay.is_over else 0

    def _send(self, link: Link, folder: str, name: str) -> Linked:
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                return link(self._launcher, folder)
            except JobLostError as error:
                last = error
            finally:
                with self._lock:
                    self._observe()
                    self._sent.remove(folder)
                remove_folder(folder)
            if attempt < _ATTEMPTS:
                self._progress.note(f"sent {name} again, since its job was lost")
                time.sleep(_PAUSE_SECONDS)
                # Use a new folder, since a job that seemed lost may still write to the old one.
                folder = new_folder(self._folder)
                with self._lock:
                    self._sent.append(folder)
        raise ToolError(f"after {_ATTEMPTS} attempts, {last}")
