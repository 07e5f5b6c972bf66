"""Decides which units go through the launcher, and sends a job again if it was lost."""

import os
import threading
import time
from collections.abc import Callable, Sequence

from syclink.errors import ToolError
from syclink.plan.model import Batch
from syclink.progress import Progress
from syclink.scratch import new_folder, remove_folder
from syclink.targets.target import DeviceTarget
from syclink.toolchain.link.launched_jobs import JobLostError, OtherProcessorError, delay_in

_ATTEMPTS = 3
_PAUSE_SECONDS = 1.0
_NEGLIGIBLE_DELAY_SECONDS = 0.5
_DEAR_SECONDS = 5.0  # such a unit is sent at once
_POLL_SECONDS = 0.05

Linked = tuple[bytes, str]
Link = Callable[[Sequence[str], str], Linked]
"""Builds a batch through a launcher, which may be empty, in a folder."""


class Cluster:
    """The machines that one link builds on: this one, and the launcher's if there is one."""

    def __init__(self, launcher: Sequence[str], folder: str, progress: Progress) -> None:
        self._launcher = launcher
        self._folder = folder
        self._progress = progress
        self._cores = len(os.sched_getaffinity(0))
        self._free_cores = threading.Semaphore(self._cores)
        self._lock = threading.Lock()
        self._sent: list[str] = []
        """The folders of the jobs that are out."""
        self._delay: float | None = None
        self._seconds_kept = 0.0
        self._targets_kept: set[DeviceTarget] = set()

    def run(self, link: Link, batch: Batch, has_tools: bool) -> Linked:
        """Build a batch, here only if this machine `has_tools` or there is no launcher."""
        if not self._launcher or batch[0].finished:
            return self._run_here(link)
        seconds, target = sum(unit.seconds for unit in batch), batch[0].code.target
        may_stay = has_tools and seconds < _DEAR_SECONDS
        stays = has_tools and target in self._targets_kept
        if folder := None if stays else self._folder_if_worth_sending(seconds, may_stay):
            try:
                return self._send(link, folder, batch[0].name)
            except OtherProcessorError as error:
                if not has_tools:
                    raise
                self._targets_kept.add(target)
                self._progress.note(f"kept {target} on this machine: {error}")
        try:
            with self._free_cores:
                return self._run_here(link)
        finally:
            with self._lock:
                self._seconds_kept -= 0 if stays or folder else seconds

    def _run_here(self, link: Link) -> Linked:
        folder = new_folder(self._folder)
        try:
            return link((), folder)
        finally:
            remove_folder(folder)

    def _folder_if_worth_sending(self, seconds: float, may_stay: bool) -> str | None:
        """Return a folder for a job, unless this machine would be done before that job began.

        The first job shows how long the launcher takes to start one, so cheap units wait for it.
        """
        while True:
            with self._lock:
                waited = self._observe()
                here = self._seconds_kept / self._cores + seconds
                if may_stay and max(self._delay or 0, waited) > max(
                    here, _NEGLIGIBLE_DELAY_SECONDS
                ):
                    self._seconds_kept += seconds
                    self._progress.note("kept here the units that are quicker than a job's start")
                    return None
                if not may_stay or not self._sent or self._delay is not None:
                    self._sent.append(new_folder(self._folder))
                    return self._sent[-1]
            time.sleep(_POLL_SECONDS)

    def _observe(self) -> float:
        """Note the delay of the oldest job that is out. Return it if that job is still waiting."""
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
                # A new folder, since a job that was given up for lost may yet write to the old.
                folder = new_folder(self._folder)
                with self._lock:
                    self._sent.append(folder)
        raise ToolError(f"after {_ATTEMPTS} attempts, {last}")
