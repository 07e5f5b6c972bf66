"""Runs commands as one job of the job launcher, and distinguishes a lost job from a failed one.

The job launcher's exit status is the same for both. So the job writes one file when it
starts, and another with the exit status of its commands.
"""

import os
import shlex
import signal
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from syclink import process
from syclink.errors import ToolError
from syclink.formats.files import read_text
from syclink.scratch import write_file
from syclink.toolchain.probe import processor

_SENT, _STARTED = "sent", "started"
_OTHER_PROCESSOR = "processor"
# A shell's exit statuses for a command that was killed from outside. A crash counts as a failure.
_STOPPED = {str(128 + n) for n in (signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM)}


class JobLostError(ToolError):
    """A job was cancelled, or its machine went away, or it never started."""


class OtherProcessorError(ToolError):
    """A job did not run, because its machine's processor differs from this machine's."""


class Job(NamedTuple):
    commands: list[list[str]]
    folder: str
    needs_this_processor: bool


def run(
    job: Job, launcher: Sequence[str], environment: Mapping[str, str], failure: str
) -> process.Result:
    """Run a job, and return its commands' output without the job launcher's own messages."""
    # Put the final output on the command line, so that the scheduler's job list tells jobs apart.
    last = job.commands[-1]
    output_index = last.index("-o")
    script = write_file(job.folder, "steps.sh", os.fsencode(_script(job, output_index)))
    for command in job.commands:
        process.log_command("script", command)
    if not os.path.exists(sent := os.path.join(job.folder, _SENT)):
        open(sent, "wb").close()
    command = [*launcher, "/bin/sh", script, *last[output_index : output_index + 2]]
    launched = process.capture(command, environment)
    paths = (f"{script}.{end}" for end in ("status", "out", "err"))
    status, output, messages = (read_text(path) if os.path.exists(path) else "" for path in paths)
    status = status.strip()
    if status == _OTHER_PROCESSOR:
        fix = "name one, as in --backend-options spir64_x86_64=-march=avx2"
        raise OtherProcessorError(f"{launcher[0]} gave a machine with another processor; {fix}")
    if status.isdecimal() and status not in _STOPPED and (int(status) or not launched.status):
        return process.Result(int(status), output, messages).check(failure)
    printed = (messages + launched.output + launched.messages).strip()
    printed = printed and f":\n{printed}"
    has_started = os.path.exists(os.path.join(job.folder, _STARTED))
    if not launched.status and not has_started:
        raise ToolError(
            f"{failure}: {launcher[0]} wrote no output; it must wait for its job{printed}"
        )
    what = "was stopped or lost" if has_started else "did not start"
    raise JobLostError(
        f"{failure}: its job {what} (status {launched.status} from {launcher[0]}){printed}"
    )


def _script(job: Job, output_index: int) -> str:
    *earlier, last = job.commands
    started = shlex.quote(os.path.join(job.folder, _STARTED))
    lines = [f"[ -e {started} ] || : > {started}"]
    if job.needs_this_processor:
        same = f"[ {processor.DESCRIPTION_IN_SHELL} = {shlex.quote(processor.description())} ]"
        lines.append(f'{same} || {{ echo {_OTHER_PROCESSOR} > "$0.status"; exit; }}')
    lines += ["(", "set -e", *map(shlex.join, earlier)]
    lines.append(f'{shlex.join(last[:output_index])} "$@" {shlex.join(last[output_index + 2 :])}')
    lines += [') > "$0.out" 2> "$0.err"', "status=$?", 'echo $status > "$0.status"', "exit $status"]
    return "\n".join(lines) + "\n"


class Delay(NamedTuple):
    """How long a job waited to start."""

    seconds: float
    is_over: bool


def delay_in(folder: str) -> Delay | None:
    """Return how long the first job submitted from a folder has waited, or None if none was."""
    try:
        names = os.listdir(folder)  # NFS caches failed lookups of a single name
        sent = os.stat(os.path.join(folder, _SENT)).st_mtime
        if _STARTED in names:
            return Delay(os.stat(os.path.join(folder, _STARTED)).st_mtime - sent, True)
    except OSError:
        return None
    return Delay(time.time() - sent, False)
