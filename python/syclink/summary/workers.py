"""Summarizes modules within limits of time and memory: all but small ones in child processes."""

import contextlib
import itertools
import marshal
import os
import resource
import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import BinaryIO, NamedTuple, NoReturn

from syclink import limits, summary
from syclink.errors import InputError, SyclinkError
from syclink.formats.files import View
from syclink.formats.llvm.table import read_table
from syclink.summary.bodies import Bodies, ReadShare, read_code
from syclink.summary.code import Body
from syclink.summary.summarize import summarize

_ERROR = b"!"
_BYTES_PER_PROCESS = 64 << 10
"""The least bitcode that is worth the cost of starting another process."""
_SECONDS_IN_THIS_PROCESS = 2


class _TooSlow(BaseException):
    """Stops a reader, which must not take it for a fault in its input."""


class Job(NamedTuple):
    """One module to summarize. `read` may be called in a child process."""

    label: str
    size: int
    read: Callable[[], bytes]
    mentions: Mapping[str, tuple[str, ...]] = {}
    """The references of its opaque symbols, if the compiler has been asked for them."""


def summarize_all(
    jobs: Sequence[Job], workers: int, meanwhile: Callable[[], None] = lambda: None
) -> list[bytes]:
    """Return each job's encoded summary, in order. `meanwhile` is called during any wait."""
    if sum(job.size for job in jobs) < _BYTES_PER_PROCESS and (found := _in_this_process(jobs)):
        return found
    largest_first = sorted(range(len(jobs)), key=lambda index: -jobs[index].size)
    shares = [largest_first[start::workers] for start in range(min(workers, len(jobs)))]
    # A large module is split between processes, in proportion to its share of all the bytes.
    bytes_per_process = max(_BYTES_PER_PROCESS, sum(job.size for job in jobs) // workers)
    tasks = [partial(_lines, [jobs[i] for i in share], bytes_per_process) for share in shares]
    outcomes = _in_children(tasks, meanwhile)
    results = {}
    for share, (status, output) in zip(shares, list(outcomes), strict=True):
        lines = output.split(b"\n")[:-1]
        for index, line in zip(share, lines, strict=False):
            if line.startswith(_ERROR):
                raise SyclinkError(os.fsdecode(line[1:]))
            results[index] = line
        if len(lines) < len(share):
            raise InputError(jobs[share[len(lines)]].label, _why_it_ended(status))
    return [results[index] for index in range(len(jobs))]


def _in_this_process(jobs: Sequence[Job]) -> list[bytes] | None:
    """Summarize small modules without a fork. None if that fails: a child then tells why."""
    if threading.current_thread() is not threading.main_thread():  # only it gets signals
        return None

    def give_up(*_: object) -> None:
        raise _TooSlow

    memory = resource.getrlimit(resource.RLIMIT_DATA)
    handler = signal.signal(signal.SIGVTALRM, give_up)
    try:
        limit_resources(0, min(_SECONDS_IN_THIS_PROCESS, limits.PARSE_SECONDS))
        return [summary.encode(_summarize(job, 1)) for job in jobs]
    except (Exception, _TooSlow):
        return None
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, handler)
        resource.setrlimit(resource.RLIMIT_DATA, memory)


def _why_it_ended(status: int) -> str:
    if os.waitstatus_to_exitcode(status) == -signal.SIGVTALRM:
        limit = f"{limits.PARSE_SECONDS} s of processor time"
        return f"reading its device code took over {limit}; split the source"
    return "the process that read its device code was killed"


def _in_children(
    tasks: Sequence[Callable[[], Iterable[bytes]]], meanwhile: Callable[[], None]
) -> Iterator[tuple[int, bytes]]:
    """Run each task in a child process. Yield each one's wait status and output."""
    with contextlib.ExitStack() as stack:
        running: dict[int, BinaryIO] = {}
        stack.callback(_stop, running)
        for task in tasks:
            output: BinaryIO = stack.enter_context(open(os.memfd_create("summaries"), "w+b"))
            child = os.fork()
            if child == 0:
                _work(task, output)
            running[child] = output
        meanwhile()
        for child, output in list(running.items()):
            _, status = os.waitpid(child, 0)
            del running[child]
            output.seek(0)
            yield status, output.read()


def _stop(children: Iterable[int]) -> None:
    for child in children:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)


def _work(task: Callable[[], Iterable[bytes]], output: BinaryIO) -> NoReturn:
    try:
        for piece in task():
            output.write(piece)
            output.flush()
        os._exit(0)
    finally:
        os._exit(1)


def _lines(jobs: list[Job], bytes_per_process: int) -> Iterator[bytes]:
    """Yield a line for each job: its summary, or an error's message."""
    for job in jobs:
        limit_resources(job.size)
        try:
            line = summary.encode(_summarize(job, max(1, round(job.size / bytes_per_process))))
        except (SyclinkError, OSError) as error:
            line = _ERROR + os.fsencode(str(error).replace("\n", " "))
        except MemoryError:
            problem = "reading its device code takes more memory than the limit"
            line = _ERROR + os.fsencode(f"{job.label}: {problem}")
        yield line + b"\n"


def _summarize(job: Job, processes: int) -> summary.Summary:
    view = View.of_bytes(job.read(), job.label)
    table = read_table(view)
    distribute = partial(_read_in_shares, job.size, processes)
    return summarize(table, read_code(view, table, job.mentions, distribute))


def _read_in_shares(size: int, processes: int, read: ReadShare, values: list[int]) -> Bodies:
    """Divide a module's symbols between this process and some children."""
    # Shares are contiguous, since neighbouring functions are decoded from one bitstream window.
    edges = [len(values) * number // processes for number in range(processes + 1)]
    first, *others = (values[start:end] for start, end in itertools.pairwise(edges))

    def task(share: list[int]) -> Iterator[bytes]:
        limit_resources(size)
        bodies = read(share)
        yield marshal.dumps(bodies and list(map(tuple, bodies)))

    parts: list[Bodies] = []
    tasks = [partial(task, share) for share in others]
    outcomes = list(_in_children(tasks, lambda: parts.append(read(first))))
    for share, (status, output) in zip(others, outcomes, strict=True):
        # Reading a failed share again here raises its error.
        rows = read(share) if status else marshal.loads(output)
        parts.append(rows and list(map(Body._make, rows)))
    return None if None in parts else [body for part in parts for body in part or ()]


def limit_resources(size: int, seconds: float = 0) -> None:
    """Limit this process's time and memory, for reading a module of this size."""
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds or limits.PARSE_SECONDS)
    hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
    soft = limits.PARSE_BYTES + limits.PARSE_BYTES_PER_BYTE * size
    resource.setrlimit(resource.RLIMIT_DATA, (soft if hard < 0 else min(soft, hard), hard))


def summarize_bitcode(view: View) -> summary.Summary:
    """Summarize one of the compiler's own modules in this process, without limits."""
    table = read_table(view)
    return summarize(table, read_code(view, table, {}))
