"""Runs a compile's passes in parallel, with the same results as running them in order.

The host pass needs the integration header that the last device pass writes. It starts early with a
guess, which is the header of the previous compile, and starts again if the guess proves wrong.
"""

import os
import signal
import time
from collections.abc import Callable
from functools import partial

from syclink import log
from syclink.cache.entries import RECORDS
from syclink.cache.keys import key_of
from syclink.cache.store import Cache
from syclink.compile import (
    function_objects,
    host_pass,
    integration_header,
    kernel_names,
    precompiled_passes,
    shared_pass,
)
from syclink.compile.jobs import FAILED_ABNORMALLY, Job, run_commands
from syclink.compile.steps import FOOTER, HEADER, DevicePass, Steps, output_of
from syclink.formats.files import read_text, write_text
from syclink.linkline import depfile
from syclink.resources.tokens import Tokens
from syclink.toolchain.probe.dry_run import TEMPORARY, Command, expect

# Each poll costs processor time, so they grow rarer until a job ends.
_FIRST_POLL_SECONDS, _POLL_GROWTH, _LONGEST_POLL_SECONDS = 0.02, 1.2, 0.2
_SETTLING_SECONDS = 0.1
_DEPENDENCY_FILE, _LOOP_FOLDER = "-dependency-file", "--out-dir="

Backend = Callable[[DevicePass], bool]
"""Replaces a pass's followers with a device link by units. Returns False if it cannot."""


def _run_one(command: Command) -> int:
    return run_commands([command])


class Passes:
    """One compile's jobs, in the driver's order. Their temporary files are in `folder`."""

    def __init__(
        self, steps: Steps, naming: kernel_names.Naming, folder: str, backend: Backend, cache: Cache
    ) -> None:
        self._steps, self._naming, self._folder, self._cache = steps, naming, folder, cache
        self._dependency_files: dict[Job, str] = {}
        self._dependency_file, self._wants_phony_rules = "", False
        self._jobs = [self._pass("dependency pass", steps.listing)] if steps.listing else []
        passes = [self._device_pass(*pair) for pair in enumerate(steps.devices)]
        if not steps.writes_side_files:
            commands = self._all_placed([device.command for device in steps.devices])
            self._jobs += shared_pass.share(commands, passes, folder)
        self._last_device, self._namer = passes[-1], Job("naming", self._name_kernels, passes)
        self._jobs += [*passes, self._namer]
        for number, device in enumerate(steps.devices, 1):
            if device.followers:
                work = partial(self._follow, device, backend)
                self._jobs.append(Job(f"backend {number}", work, [self._namer]))
        self._written = [f"{folder}/{n}{len(steps.devices) - 1}" for n in ("header", "footer")]
        self._host = self._pass("host pass", steps.packager + steps.host, self._run_host)
        self._host.needs = self._jobs.copy() if steps.packager else ()
        self._jobs.append(self._host)
        if steps.bundler:
            work = partial(run_commands, self._all_placed(steps.bundler))
            self._jobs.append(Job("bundler", work, self._jobs.copy()))
        for index, job in enumerate(self._jobs) if steps.writes_side_files else ():
            job.needs = self._jobs[:index]
        self._integration: str | None = None
        """The header and the footer for the host pass, joined by a NUL. They may be a guess."""
        self._has_early_header = self._has_final_header = False

    def _placed(self, word: str) -> str:
        return word.replace(TEMPORARY, self._folder)

    def _all_placed(self, commands: list[Command]) -> list[Command]:
        return [list(map(self._placed, command)) for command in commands]

    def _device_pass(self, number: int, device: DevicePass) -> Job:
        # The driver has every pass write the same header and footer, so give each its own.
        own = {HEADER + self._steps.header: f"{HEADER}{self._folder}/header{number}"}
        own[FOOTER + self._steps.footer] = f"{FOOTER}{self._folder}/footer{number}"
        command = [own.get(word, word) for word in device.command]
        command[-1:-1] = function_objects.report_flags(command, f"{self._folder}/report{number}")
        return self._pass(f"device pass {number + 1}", [command])

    def _name_kernels(self) -> int:
        modules = [
            kernel_names.Module(
                self._placed(device.bitcode),
                f"{self._folder}/report{number}",
                function_objects.shows_linkage(device.command),
            )
            for number, device in enumerate(self._steps.devices)
        ]
        headers = [read_text(f"{self._folder}/header{number}") for number in range(len(modules))]
        write_text(f"{self._folder}/header", self._naming.apply(modules, headers))
        return 0

    def _run_host(self, command: Command) -> int:
        header = read_text(self._placed(self._steps.header))
        is_halved = host_pass.is_worth_halving(command, header) and host_pass.run_in_halves(
            command, self._folder, self._cache
        )
        if status := 0 if is_halved else _run_one(command):
            return status
        return 0 if kernel_names.uses_new_names(output_of(command), header) else FAILED_ABNORMALLY

    def _pass(
        self, name: str, commands: list[Command], run: Callable[[Command], int] = _run_one
    ) -> Job:
        """Make the job for a pass, which is the last of `commands`."""
        *before, last = self._all_placed(commands)

        def work() -> int:
            return run_commands(before) or precompiled_passes.run_pass(
                last, run, self._folder, self._cache
            )

        job = Job(name, work)
        if _DEPENDENCY_FILE in last:
            at = last.index(_DEPENDENCY_FILE) + 1
            self._dependency_file, self._wants_phony_rules = last[at], "-MP" in last
            last[at] = self._dependency_files[job] = f"{self._folder}/{name}.d"
        return job

    def _follow(self, device: DevicePass, backend: Backend) -> int:
        if backend(device):
            return 0
        commands = self._all_placed(device.followers)
        for word in (w for command in commands for w in command if w.startswith(_LOOP_FOLDER)):
            os.makedirs(word.removeprefix(_LOOP_FOLDER), exist_ok=True)
        return run_commands(commands)

    def run(self, tokens: Tokens, most_jobs: int, output: str) -> tuple[int, list[Job]]:
        """Run the jobs. Return the status, and the jobs that the driver would have run."""
        cache, key = self._cache, key_of("integration header", os.path.abspath(output))
        stored = cache.get(RECORDS, key, f"the last integration header of {output}")
        self._integration = guess = None if stored is None else os.fsdecode(stored)
        for path in (self._steps.header, self._steps.footer):
            write_text(self._placed(path), "")
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
        seconds = _FIRST_POLL_SECONDS
        try:
            while not (done := self._advance(tokens, most_jobs)):
                if signal.sigtimedwait([signal.SIGCHLD], seconds):
                    seconds = _FIRST_POLL_SECONDS
                else:
                    seconds = min(seconds * _POLL_GROWTH, _LONGEST_POLL_SECONDS)
        finally:
            for job in (job for job in self._jobs if job.process):
                job.cancel()
            tokens.close()
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
        expect(done[-1].status in (0, 1))
        if self._integration is not None and self._integration != guess:
            cache.put(RECORDS, key, os.fsencode(self._integration))
            cache.trim()
        self._write_dependency_file(done)
        return done[-1].status or 0, done

    def _advance(self, tokens: Tokens, most_jobs: int) -> list[Job]:
        """Start the jobs that are ready. Once finished, return the jobs up to the first failure."""
        for job in self._jobs:
            job.poll()
        self._read_integration()
        # The driver stops at the first failure, so no later job matters.
        end = next((at for at, job in enumerate(self._jobs) if job.status), len(self._jobs) - 1)
        wanted = self._jobs[: end + 1]
        if all(job.status is not None for job in wanted):
            return wanted
        ready = [job for job in wanted if job.is_ready]
        if self._host in ready and self._integration is None:
            ready.remove(self._host)
        running = sum(bool(job.process) for job in self._jobs)
        count = min(running + len(ready), max(running, most_jobs))
        while not tokens.hold(max(0, count - 1)):
            count -= 1
        if count > 1:  # The host pass is the longest, and depends on the last device pass.
            ready.sort(key=lambda job: (job is not self._last_device, job is not self._host))
        for job in ready[: count - running]:
            if job is self._host:
                self._write_integration()
            job.start()
        return []

    def _read_integration(self) -> None:
        """Read the last device pass's header and footer, which it writes well before it exits."""
        if self._namer.status == 0 and not self._has_final_header:
            self._has_final_header = self._has_early_header = True
            header, footer = map(read_text, (f"{self._folder}/header", self._written[1]))
        elif not self._has_early_header and _have_settled(self._written):
            self._has_early_header = True  # still a guess, until the kernels are named
            header, footer = map(read_text, self._written)
            if self._naming.named_by_code(header):
                return
            header = kernel_names.renamed_header(header, self._naming.by_prefix(header))
        else:
            return
        header = integration_header.without_unused_locations(header, self._steps.host[-1])
        if self._integration != (interface := f"{header}\0{footer}"):
            if self._host.process or self._host.status is not None:
                log.write("compile", "the integration header has changed")
            self._integration = interface
            self._host.cancel()

    def _write_integration(self) -> None:
        header, _, footer = (self._integration or "").partition("\0")
        write_text(self._placed(self._steps.header), header)
        write_text(self._placed(self._steps.footer), footer)

    def _write_dependency_file(self, done: list[Job]) -> None:
        """Join the passes' dependency files. With the driver, each overwrites the one before."""
        paths = (self._dependency_files.get(job, "") for job in done)
        if texts := list(map(read_text, filter(os.path.isfile, paths))):
            headers = (path for text in texts[:-1] for path in depfile.prerequisites(text))
            text = depfile.with_prerequisites(texts[-1], headers, self._wants_phony_rules)
            write_text(self._dependency_file, text)


def _have_settled(paths: list[str]) -> bool:
    """Say whether a pass seems to have finished writing files, which it creates empty at first."""
    states = [os.stat(path) for path in paths if os.path.exists(path)]
    is_written = len(states) == len(paths) and any(state.st_size for state in states)
    return is_written and all(time.time() - state.st_mtime > _SETTLING_SECONDS for state in states)
