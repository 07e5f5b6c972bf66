"""Reads bitcode with llvmlite, in child processes: LLVM aborts on some damaged input."""

import contextlib
import os
import resource
import signal
from collections.abc import Callable, Iterable, Sequence
from typing import BinaryIO, NamedTuple, NoReturn

from syclink import limits
from syclink.errors import InputError
from syclink.formats import summary


class Job(NamedTuple):
    """One module to summarize. `read` is called in the child process."""

    label: str
    size: int
    read: Callable[[], bytes]


def summarize_all(jobs: Sequence[Job], workers: int) -> list[bytes]:
    """Return each job's encoded summary, in order."""
    import llvmlite.binding  # noqa: F401 - once, before the children need it

    largest_first = sorted(range(len(jobs)), key=lambda index: -jobs[index].size)
    shares = [largest_first[start::workers] for start in range(min(workers, len(jobs)))]
    results = [b""] * len(jobs)
    with contextlib.ExitStack() as stack:
        running: dict[int, tuple[list[int], BinaryIO]] = {}
        stack.callback(_stop, running)
        for share in shares:
            output: BinaryIO = stack.enter_context(open(os.memfd_create("summaries"), "w+b"))
            child = os.fork()
            if child == 0:
                _work([jobs[index] for index in share], output.fileno())
            running[child] = share, output
        for child, (share, output) in list(running.items()):
            os.waitpid(child, 0)
            del running[child]
            output.seek(0)
            for index in share:
                line = output.readline()
                if not line.startswith(b"[[") or not line.endswith(b"]\n"):
                    raise _unreadable(jobs[index], line + output.read(400))
                results[index] = line
    return results


def _stop(children: Iterable[int]) -> None:
    for child in children:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)


def _unreadable(job: Job, complaint: bytes) -> InputError:
    reason = " ".join(os.fsdecode(complaint).split())[:300] or "LLVM crashed on it"
    return InputError(
        job.label,
        f"its device code cannot be read ({reason}). The file is corrupt, and needs rebuilding, "
        "or its compiler is newer than llvmlite, which needs upgrading",
    )


def _work(jobs: list[Job], output: int) -> NoReturn:
    """Write a line of JSON for each job, and stop at the first that fails, with the reason."""
    try:
        from llvmlite import binding

        from syclink.formats.summarize import summarize

        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # LLVM's stack dumps help no user
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        version = ".".join(map(str, binding.llvm_version_info))
        with open(output, "wb", closefd=False) as file:
            for job in jobs:
                _limit(job.size)
                try:
                    with binding.parse_bitcode(job.read(), binding.create_context()) as module:
                        file.write(summary.encode(summarize(str(module), version)) + b"\n")
                except Exception as error:  # whatever damaged input provokes
                    file.write(os.fsencode(f"{type(error).__name__}: {error}"))
                    break
                file.flush()
    finally:
        os._exit(0)


def _limit(size: int) -> None:
    signal.setitimer(signal.ITIMER_VIRTUAL, limits.PARSE_SECONDS)
    hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
    soft = limits.PARSE_BYTES + limits.PARSE_BYTES_PER_BYTE * size
    resource.setrlimit(resource.RLIMIT_DATA, (soft if hard < 0 else min(soft, hard), hard))
