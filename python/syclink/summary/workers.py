"""Summarizes modules in parallel, in child processes whose time and memory are limited."""

import contextlib
import os
import resource
import signal
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import BinaryIO, NamedTuple, NoReturn

from syclink import limits, summary
from syclink.errors import InputError, SyclinkError
from syclink.formats.files import View
from syclink.formats.llvm.table import read_table
from syclink.summary.bodies import read_code
from syclink.summary.summarize import summarize

_ERROR = b"!"


class Job(NamedTuple):
    """One module to summarize. `read` is called in the child process."""

    label: str
    size: int
    read: Callable[[], bytes]
    mentions: Mapping[str, tuple[str, ...]] = {}
    """Those of its opaque symbols, if the compiler has been asked for them."""


def summarize_all(
    jobs: Sequence[Job], workers: int, meanwhile: Callable[[], None] = lambda: None
) -> list[bytes]:
    """Return each job's encoded summary, in order. `meanwhile` is called during the wait."""
    largest_first = sorted(range(len(jobs)), key=lambda index: -jobs[index].size)
    shares = [largest_first[start::workers] for start in range(min(workers, len(jobs)))]
    outcomes = _in_children([[jobs[index] for index in share] for share in shares], meanwhile)
    results = {}
    for share, (status, lines) in zip(shares, list(outcomes), strict=True):
        for index, line in zip(share, lines, strict=False):
            if line.startswith(_ERROR):
                raise SyclinkError(os.fsdecode(line[1:]))
            results[index] = line
        if len(lines) < len(share):
            raise InputError(jobs[share[len(lines)]].label, _why_it_ended(status))
    return [results[index] for index in range(len(jobs))]


def _why_it_ended(status: int) -> str:
    if os.waitstatus_to_exitcode(status) == -signal.SIGVTALRM:
        limit = f"{limits.PARSE_SECONDS} s of processor time"
        return f"reading its device code took over {limit}; split the source"
    return "the process that read its device code was killed"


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
        with open(output, "wb", closefd=False) as file:
            for job in jobs:
                limit_resources(job.size)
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
    view = View.of_bytes(job.read(), job.label)
    table = read_table(view)
    return summarize(table, read_code(view, table, job.mentions))


def limit_resources(size: int) -> None:
    """Limit this process's time and memory, for reading a module of this size."""
    signal.setitimer(signal.ITIMER_VIRTUAL, limits.PARSE_SECONDS)
    hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
    soft = limits.PARSE_BYTES + limits.PARSE_BYTES_PER_BYTE * size
    resource.setrlimit(resource.RLIMIT_DATA, (soft if hard < 0 else min(soft, hard), hard))
