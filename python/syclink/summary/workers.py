"""Summarizes bitcode in child processes, since LLVM aborts on some input.

llvmlite reads a module's code where it can. Our own reader takes what it refuses.
"""

import contextlib
import os
import resource
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import BinaryIO, NamedTuple, NoReturn

from syclink import limits, summary
from syclink.errors import InputError, SyclinkError
from syclink.formats.files import View
from syclink.formats.llvm.table import read_table
from syclink.summary import printed
from syclink.summary.summarize import summarize

_ERROR = b"!"


class Job(NamedTuple):
    """One module to summarize. `read` is called in the child process."""

    label: str
    size: int
    read: Callable[[], bytes]
    tries_llvmlite: bool = True


def summarize_all(
    jobs: Sequence[Job], workers: int, meanwhile: Callable[[], None] = lambda: None
) -> list[bytes]:
    """Return each job's encoded summary, in order. `meanwhile` is called during the wait."""
    if any(job.tries_llvmlite for job in jobs):
        import llvmlite.binding  # noqa: F401 - once, before the children need it
    waiting = dict(sorted(enumerate(jobs), key=lambda pair: -pair[1].size))
    results = {}
    while waiting:
        shares = [list(waiting)[start::workers] for start in range(min(workers, len(waiting)))]
        outcomes = _in_children(
            [[waiting[index] for index in share] for share in shares], meanwhile
        )
        for share, (status, lines) in zip(shares, list(outcomes), strict=True):
            for index, line in zip(share, lines, strict=False):
                if line.startswith(_ERROR):
                    raise SyclinkError(os.fsdecode(line[1:]))
                results[index] = line
                del waiting[index]
            if len(lines) < len(share):
                waiting[share[len(lines)]] = _retried(waiting[share[len(lines)]], status)
    return [results[index] for index in range(len(jobs))]


def _retried(job: Job, status: int) -> Job:
    """Return the job to try after one that its process died of, or raise if there is none."""
    if os.waitstatus_to_exitcode(status) == -signal.SIGVTALRM:
        limit = f"{limits.PARSE_SECONDS} s of processor time"
        raise InputError(job.label, f"reading its device code took over {limit}; split the source")
    if not job.tries_llvmlite:
        raise InputError(job.label, "the process that read its device code was killed")
    return job._replace(tries_llvmlite=False)


def _in_children(
    shares: list[list[Job]], meanwhile: Callable[[], None]
) -> Iterator[tuple[int, list[bytes]]]:
    """Give each share to a process. Yield how each ended, and the lines that it finished."""
    with contextlib.ExitStack() as stack:
        running: dict[int, BinaryIO] = {}
        stack.callback(_stop, running)
        for share in shares:
            output: BinaryIO = stack.enter_context(open(os.memfd_create("summaries"), "w+b"))
            child = os.fork()
            if child == 0:
                _work(share, output.fileno())
            running[child] = output
        meanwhile()
        for child, output in list(running.items()):
            _, status = os.waitpid(child, 0)
            del running[child]
            output.seek(0)
            yield status, output.read().split(b"\n")[:-1]


def _stop(children: Iterable[int]) -> None:
    for child in children:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)


def _work(jobs: list[Job], output: int) -> NoReturn:
    """Write a line for each job: its summary, or an error's message."""
    try:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # LLVM's stack dumps help no user
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with open(output, "wb", closefd=False) as file:
            for job in jobs:
                _limit(job.size)
                try:
                    line = summary.encode(_summarize(job))
                except (SyclinkError, OSError) as error:
                    line = _ERROR + os.fsencode(str(error).replace("\n", " "))
                except MemoryError:
                    problem = "reading its device code takes more memory than the limit"
                    line = _ERROR + os.fsencode(f"{job.label}: {problem}")
                file.write(line + b"\n")
                file.flush()
    finally:
        os._exit(0)


def _summarize(job: Job) -> summary.Summary:
    content = job.read()
    view = View.of_bytes(content, job.label)
    # LLVM works without Python's lock, so a second core can print while this one reads.
    with ThreadPoolExecutor(1) as pool:
        printing = pool.submit(_print, content) if job.tries_llvmlite else None
        table = read_table(view)
    if printing and table.printable:
        try:
            text, version = printing.result()
            return summarize(table, printed.read_code(text, table), version)
        except (RuntimeError, ValueError):
            pass  # the bitcode is newer than llvmlite, or it is damaged
    from syclink.summary import bodies

    return summarize(table, bodies.read_code(view, table), "own")._replace(by_own_reader=True)


def _print(content: bytes) -> tuple[str, str]:
    """Return a module's IR as llvmlite prints it, and the version of its LLVM."""
    from llvmlite import binding

    with binding.parse_bitcode(content, binding.create_context()) as module:
        return str(module), ".".join(map(str, binding.llvm_version_info))


def _limit(size: int) -> None:
    signal.setitimer(signal.ITIMER_VIRTUAL, limits.PARSE_SECONDS)
    hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
    soft = limits.PARSE_BYTES + limits.PARSE_BYTES_PER_BYTE * size
    resource.setrlimit(resource.RLIMIT_DATA, (soft if hard < 0 else min(soft, hard), hard))
