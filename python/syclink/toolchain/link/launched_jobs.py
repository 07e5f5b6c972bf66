"""Runs commands as one job of a launcher's, and tells a job that was lost from one that failed.

A launcher's exit status cannot, so the job leaves files: one as it starts, and one with the
commands' own status.
"""

import os
import shlex
import signal
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from syclink import process
from syclink.errors import ToolError
from syclink.scratch import write_file
from syclink.toolchain.probe import processor

_SENT, _STARTED = "sent", "started"
_OTHER_PROCESSOR = "processor"
# What a shell reports of a command that was stopped from outside. A crash is the command's own.
_STOPPED = {str(128 + n) for n in (signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM)}


class JobLostError(ToolError):
    """A job was cancelled, or its machine went away, or it never started."""


class OtherProcessorError(ToolError):
    """A job did nothing, since it would have compiled for another processor than this one."""


class Job(NamedTuple):
    commands: list[list[str]]
    folder: str
    needs_this_processor: bool


def run(
    job: Job, launcher: Sequence[str], environment: Mapping[str, str], failure: str
) -> process.Result:
    """Run a job, and return what its commands printed, without the launcher's own chatter."""
    # The last output is named on the launcher's line, so that a list of jobs tells them apart.
    last = job.commands[-1]
    place = last.index("-o")
    script = write_file(job.folder, "steps.sh", os.fsencode(_script(job, place)))
    for command in job.commands:
        process.log_command("script", command)
    if not os.path.exists(sent := os.path.join(job.folder, _SENT)):
        open(sent, "wb").close()
    launched = process.capture(
        [*launcher, "/bin/sh", script, *last[place : place + 2]], environment
    )
    status, output, messages = (_read(f"{script}.{end}") for end in ("status", "out", "err"))
    status = status.strip()
    if status == _OTHER_PROCESSOR:
        fix = "name one, as in --backend-options spir64_x86_64=-march=avx2"
        raise OtherProcessorError(f"{launcher[0]} gave a machine with another processor; {fix}")
    if status.isdecimal() and status not in _STOPPED and (int(status) or not launched.status):
        return process.Result(int(status), output, messages).check(failure)
    said = (messages + launched.output + launched.messages).strip()
    said = said and f":\n{said}"
    has_started = os.path.exists(os.path.join(job.folder, _STARTED))
    if not launched.status and not has_started:
        raise ToolError(f"{failure}: {launcher[0]} wrote no output; it must wait for its job{said}")
    what = "was stopped or lost" if has_started else "did not start"
    raise JobLostError(
        f"{failure}: its job {what} (status {launched.status} from {launcher[0]}){said}"
    )


def _script(job: Job, place: int) -> str:
    *earlier, last = job.commands
    started = shlex.quote(os.path.join(job.folder, _STARTED))
    lines = [f"[ -e {started} ] || : > {started}"]
    if job.needs_this_processor:
        same = f"[ {processor.DESCRIPTION_IN_SHELL} = {shlex.quote(processor.description())} ]"
        lines.append(f'{same} || {{ echo {_OTHER_PROCESSOR} > "$0.status"; exit; }}')
    lines += ["(", "set -e", *map(shlex.join, earlier)]
    lines.append(f'{shlex.join(last[:place])} "$@" {shlex.join(last[place + 2 :])}')
    lines += [') > "$0.out" 2> "$0.err"', "status=$?", 'echo $status > "$0.status"', "exit $status"]
    return "\n".join(lines) + "\n"


def _read(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read())
    except FileNotFoundError:
        return ""


class Delay(NamedTuple):
    """How long a job waited to start."""

    seconds: float
    is_over: bool


def delay_in(folder: str) -> Delay | None:
    """Return the delay so far of the first job that was sent from a folder, if one was."""
    try:
        names = os.listdir(folder)  # NFS would remember a failed look at one name
        sent = os.stat(os.path.join(folder, _SENT)).st_mtime
        if _STARTED in names:
            return Delay(os.stat(os.path.join(folder, _STARTED)).st_mtime - sent, True)
    except OSError:
        return None
    return Delay(time.time() - sent, False)
