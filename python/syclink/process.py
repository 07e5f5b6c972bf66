"""Finds and runs programs, and stops them all when this process is stopped."""

from __future__ import annotations

import os
import sys

from syclink import log
from syclink.errors import ToolError

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from collections.abc import Callable, Iterator, Mapping, Sequence
else:
    import _signal as signal  # `signal` imports enum, which slows a link without SYCL

COMMAND_PROCESS_VARIABLE = "_SYCLINK_COMMAND_PROCESS"
"""Identifies the `syclink` process that started a link's driver, in the form of `own_name`."""

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_GRACE_SECONDS = 5.0
_WATCH_SECONDS = 0.1
_stopping = False

_QUERY, _NO_RANDOM_ADDRESSES = -1, 0x40000  # for personality(2)
_SET_CHILD_SUBREAPER = 36  # for prctl(2)


class Interrupted(BaseException):
    """A signal asked us to stop."""

    def __init__(self, number: int) -> None:
        self.exit_status = 128 + number


def raise_on_signals() -> None:
    """Turn the first stop signal into an exception, and ignore later ones during clean-up."""

    def handler(number: int, _frame: object) -> None:
        for each in _STOP_SIGNALS:
            signal.signal(each, signal.SIG_IGN)
        raise Interrupted(number)

    for number in _STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # nohup ignores SIGHUP, and that must stay
            signal.signal(number, handler)


def find_program(name: str, folders: Sequence[str] = ()) -> str | None:
    """Return the path of a program in `folders`, or on PATH. shutil is too slow to import."""
    folders = [""] if os.sep in name else folders or os.get_exec_path()
    paths = (os.path.join(folder, name) for folder in folders)
    return next((p for p in paths if os.access(p, os.X_OK) and not os.path.isdir(p)), None)


def _cannot_run(command: Sequence[str], error: OSError) -> ToolError:
    return ToolError(f"cannot run {command[0]}: {error.strerror}")


def log_command(topic: str, command: Sequence[str]) -> None:
    """Write a command to the log, quoted for the shell."""
    if log.is_on():
        import shlex

        log.write(topic, shlex.join(command))


def replace_with(command: Sequence[str]) -> int:
    """Run a command in place of this process."""
    log_command("run", command)
    sys.stdout.flush()
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        os.execvp(command[0], list(command))
    except OSError as error:
        raise _cannot_run(command, error) from None


def call(command: Sequence[str], environment: Mapping[str, str] | None = None) -> int:
    """Run a command that inherits our streams and descriptors, and return its exit status."""
    return _wait(_spawn(command, environment), command)


def _spawn(
    command: Sequence[str], environment: Mapping[str, str] | None, streams: Sequence[int] = ()
) -> int:
    """Start a command with `streams` as its first descriptors, and return its PID.

    The `subprocess` module would add a twentieth to a short link.
    """
    log_command("run", command)
    environment = os.environ if environment is None else environment
    try:
        return os.posix_spawnp(
            find_program(command[0], os.get_exec_path(environment)) or command[0],
            list(command),
            environment,
            file_actions=[(os.POSIX_SPAWN_DUP2, each, at) for at, each in enumerate(streams)],
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),
        )
    except OSError as error:
        raise _cannot_run(command, error) from None
    except Interrupted:
        stop_descendants()
        raise


def _wait(child: int, command: Sequence[str]) -> int:
    try:
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    except Interrupted:
        stop_descendants()
        raise
    log.write("exit", f"{status} from {command[0]}")
    return status


class Result:
    """A finished command's exit status, standard output and standard error."""

    def __init__(self, status: int, output: str, messages: str) -> None:
        self.status = status
        self.output = output
        self.messages = messages

    def check(self, failure: str) -> Result:
        """Raise ToolError, with `failure` and the command's output, if the command failed."""
        if self.status:
            how = f"signal {-self.status}" if self.status < 0 else f"exit status {self.status}"
            printed = (self.output + self.messages).strip()
            raise ToolError(f"{failure} ({how})" + (f":\n{printed}" if printed else ""))
        return self


def capture(
    command: Sequence[str],
    environment: Mapping[str, str] | None = None,
    seconds: float | None = None,
) -> Result:
    """Run a command and keep what it prints. It is killed if it takes longer than `seconds`."""
    return start(command, environment)(seconds)


def start(
    command: Sequence[str], environment: Mapping[str, str] | None = None
) -> Callable[..., Result]:
    """Start a command. Return a function that waits for it, as `capture` does."""
    if _stopping:
        raise Interrupted(signal.SIGTERM)
    streams = [os.open(os.devnull, os.O_RDONLY), memory_file(), memory_file()]
    try:
        child = _spawn(command, environment, streams)
    except ToolError:
        _close_all(streams)
        raise

    def wait(seconds: float | None = None) -> Result:
        status = _wait(child, command) if seconds is None else _wait_for(seconds, child, command)
        output, messages = (os.fsdecode(content_of(each)) for each in streams[1:])
        _close_all(streams)
        return Result(status, output, messages)

    return wait


def _wait_for(seconds: float, child: int, command: Sequence[str]) -> int:
    import threading

    timer = threading.Timer(seconds, os.kill, (child, signal.SIGKILL))
    timer.start()
    try:
        return _wait(child, command)
    finally:
        timer.cancel()
        timer.join()


def memory_file() -> int:
    """Return the descriptor of a file in memory, to which several processes may write at once."""
    import fcntl

    fcntl.fcntl(descriptor := os.memfd_create("output"), fcntl.F_SETFL, os.O_APPEND)
    return descriptor


def content_of(descriptor: int) -> bytes:
    with open(descriptor, "rb", buffering=0, closefd=False) as file:
        file.seek(0)
        return file.readall()


def _close_all(descriptors: list[int]) -> None:
    for descriptor in descriptors:
        os.close(descriptor)


def fix_addresses() -> None:
    """Disable address randomization for the programs that this thread starts, if permitted."""
    import ctypes

    personality = ctypes.CDLL(None).personality
    if (current := personality(_QUERY)) >= 0:
        personality(current | _NO_RANDOM_ADDRESSES)


def parent_of(process: int) -> int | None:
    """Return a process's parent, or None if the process has ended."""
    try:
        with open(f"/proc/{process}/stat", "rb") as file:
            state, parent = file.read().rpartition(b")")[2].split()[:2]
    except (OSError, ValueError):
        return None
    return None if state == b"Z" else int(parent)


def ancestors(most: int) -> Iterator[int]:
    """Yield this process's parent, then that one's, and so on."""
    process = os.getppid()
    for _ in range(most):
        yield process
        process = parent_of(process) or 1


def _namespace() -> str | None:
    """Return this process's PID namespace, or None if /proc belongs to a different one."""
    try:
        is_ours = os.readlink("/proc/self") == str(os.getpid())
        return os.readlink("/proc/self/ns/pid") if is_ours else None
    except OSError:
        return None


def own_name() -> str:
    """Return this process's PID and namespace, which identify it to `stop_with`."""
    return f"{os.getpid()} {_namespace() or ''}"


def stop_with(name: str) -> None:
    """Send ourselves SIGTERM when the process with that `own_name` ends, even if it is killed."""
    import threading
    import time

    number, _, namespace = name.partition(" ")

    def watch() -> None:
        while parent_of(int(number)) is not None:
            time.sleep(_WATCH_SECONDS)
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)

    if number.isdecimal() and namespace == _namespace():
        threading.Thread(target=watch, daemon=True).start()


def _descendants(known: set[int]) -> set[int]:
    """Find our living descendants, including those in `known` and their descendants."""
    parents = {int(name): parent_of(int(name)) for name in os.listdir("/proc") if name.isdigit()}
    family = {os.getpid(), *known}
    while newcomers := {p for p, parent in parents.items() if parent in family} - family:
        family |= newcomers
    return {process for process in family if parents.get(process) is not None} - {os.getpid()}


def _adopt_orphans() -> None:
    """Become a subreaper, so that orphaned descendants are reparented to us and not to init."""
    import ctypes

    ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))


def stop_descendants() -> None:
    """Stop all our descendants, since compiler drivers do not pass signals on to their tools."""
    import time

    global _stopping
    _stopping = True
    # A tool may start another between our scan and our signal. Adopting orphans any earlier would
    # also capture the servers that tools such as sccache mean to leave running.
    _adopt_orphans()
    started = time.monotonic()
    signalled: set[int] = set()
    # Scan twice: one scan misses the child of a process that forks and exits while we read /proc.
    while living := _descendants(signalled) or _descendants(signalled):
        waited = time.monotonic() - started
        overdue = waited > _GRACE_SECONDS
        for process in living if overdue else living - signalled:
            try:
                os.kill(process, signal.SIGKILL if overdue else signal.SIGTERM)
            except OSError:
                continue
        if waited > 2 * _GRACE_SECONDS:  # stuck in the kernel, or not ours to kill
            return
        signalled |= living
        time.sleep(0.02)
